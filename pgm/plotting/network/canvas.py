"""Putting boxes and edges on matplotlib axes. Lengths are in points at natural size, y downward."""

import textwrap
import unicodedata
from collections import Counter
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, FancyBboxPatch, Patch, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text

from pgm.core.types import Array, Name
from pgm.plotting import style
from pgm.plotting.network.arcs import arcs
from pgm.plotting.network.layout import Point, layered
from pgm.plotting.network.looks import BAR_COLOURS, EDGE_LOOKS, NODE_LOOKS, Link, Node

_FONT = "DejaVu Sans"  # comes with matplotlib, so that widths are the same everywhere
_NAME_SIZE, _SMALL_SIZE = 10, 8
_NAME_LINE, _SMALL_LINE = 12.5, 11
_PAD, _MARGIN, _LEGEND_HEIGHT, _LEGEND_ENTRY = 6, 8, 26, 112
_BAR, _SHARE, _CURVE = 46, 38, 26  # the widths of a full bar and its number; a curve's height
_ARROW, _CIRCLE, _CAPTION = 7, 6, 20
_MOST_STATES, _LONGEST_LINE, _MOST_INCHES = 8, 24, 60


class _Label(Text):
    """Text that grows and shrinks with the axes, so that it always fits its box."""

    natural_size: float

    def draw(self, renderer: Any) -> None:
        pixels_per_unit = self.get_transform().get_matrix()[0, 0]
        self.set_fontsize(self.natural_size * pixels_per_unit / renderer.points_to_pixels(1))
        super().draw(renderer)


def draw(nodes: dict[Name, Node], links: list[Link], ax: Axes | None, caption: str = "") -> Axes:
    """Lay the picture out and draw it, on a new figure of its natural size unless `ax` is given."""
    boxes = {name: _Box(node) for name, node in nodes.items()}
    weak, links = ([own for own in links if own.is_weak == flag] for flag in (True, False))
    is_labelled = any(link.confidence is not None for link in links)
    sizes = {name: (box.width, box.height) for name, box in boxes.items()}
    layout = layered(
        sizes,
        [(link.tail, link.head, link.is_directed) for link in links],
        (24, _SMALL_LINE) if is_labelled else None,
    )
    keys = _legend_keys(nodes, links)
    curves = arcs(layout.centres, sizes, [(link.tail, link.head) for link in weak])
    points = np.concatenate([[(0, 0), (layout.width, layout.height)], *curves])
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    width = max(right - left, _LEGEND_ENTRY * len(keys), _width(caption, _SMALL_SIZE)) + 2 * _MARGIN
    height = bottom - top + 2 * _MARGIN + _LEGEND_HEIGHT * bool(keys) + _CAPTION * bool(caption)
    if ax is None:
        inches_per_point = min(1 / 72, _MOST_INCHES / max(width, height))
        ax = style.axes(None, (width * inches_per_point + 0.1, height * inches_per_point + 0.1))
    left, top = (left + right - width) / 2, top - _MARGIN
    ax.set(xlim=(left, left + width), ylim=(top + height, top), aspect="equal")
    ax.set_axis_off()
    if caption:
        _write(ax, left + width / 2, bottom + 0.7 * _CAPTION, caption, _SMALL_SIZE)
    for link, curve in zip(weak, curves, strict=True):
        _draw_weak_link(ax, link, curve)
    for link, route in zip(links, layout.routes, strict=True):
        _draw_link(ax, link, route)
    for link, (x, y) in zip(links, layout.labels, strict=False):
        if link.confidence is not None:
            label = _write(ax, x, y, f"{link.confidence:.2f}", _SMALL_SIZE)
            label.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 1})
    for name, box in boxes.items():
        box.draw(ax, *layout.centres[name])
    if keys:
        ax.legend(handles=keys, loc="lower center", ncols=len(keys), frameon=False, fontsize=9)
    return ax


class _Box:
    """A node's name and content, measured."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.colour = BAR_COLOURS.get(node.role, style.BLUE)
        self.title = _wrapped(node.name)
        content = node.content
        self.bars = _bars(content) if isinstance(content, pd.Series) else []
        self.density, self.caption = None, []
        if isinstance(content, str):
            self.caption = _wrapped(content)
        elif hasattr(content, "variance"):
            self.density = content if content.variance > 0 else None
            self.caption = [_mean_and_spread(content.mean, content.std)]
        widths = [_width(line, _NAME_SIZE) for line in self.title]
        widths += [_width(line, _SMALL_SIZE) for line in self.caption]
        widths += [_width(state, _SMALL_SIZE) + 4 + _BAR + _SHARE for state, _ in self.bars]
        self.width = max(*widths, 80 if self.density else 16) + 2 * _PAD + 4 * node.is_continuous
        self.height = (
            _NAME_LINE * len(self.title)
            + _SMALL_LINE * (len(self.caption) + len(self.bars))
            + _CURVE * bool(self.density)
            + 2 * _PAD
        )

    def draw(self, ax: Axes, x: float, y: float) -> None:
        left, top = x - self.width / 2, y - self.height / 2
        corners = f"round,pad=0,rounding_size={12 if self.node.is_continuous else 3}"
        look = NODE_LOOKS[self.node.role]
        ax.add_artist(FancyBboxPatch((left, top), self.width, self.height, corners, **look))
        top += _PAD
        for line in self.title:
            _write(ax, x, top + _NAME_LINE / 2, line, _NAME_SIZE)
            top += _NAME_LINE
        if self.bars:
            self._draw_bars(ax, left + self.width - _PAD, top + 1)
        if self.density:
            self._draw_curve(ax, self.density, left + _PAD, top + _CURVE)
            top += _CURVE + 2
        for row, line in enumerate(self.caption):
            _write(ax, x, top + (row + 0.5) * _SMALL_LINE, line, _SMALL_SIZE)

    def _draw_bars(self, ax: Axes, right: float, top: float) -> None:
        start, shapes = right - _SHARE - _BAR, []
        for row, (state, share) in enumerate(self.bars):
            y = top + (row + 0.5) * _SMALL_LINE
            _write(ax, start - 4, y, state, _SMALL_SIZE, "right")
            _write(ax, right, y, _percentage(share), _SMALL_SIZE, "right")
            for end in (start + _BAR, start + _BAR * share):
                shapes.append([(start, y - 4), (end, y - 4), (end, y + 4), (start, y + 4)])
        bars = PolyCollection(shapes, facecolors=["white", self.colour], linewidths=0, zorder=2)
        ax.add_collection(bars, autolim=False)

    def _draw_curve(self, ax: Axes, density: Any, left: float, base: float) -> None:
        low, high = density.quantile([0.001, 0.999])
        values, step = np.linspace(low, high, 120, retstep=True)
        # The probability near each value, since the density there would miss a narrow spike.
        half = (step or density.std) / 2
        heights = density.cdf(values + half) - density.cdf(values - half)
        across = np.linspace(left, left + self.width - 2 * _PAD, len(values))
        outline = base - (_CURVE - 3) * heights / heights.max()
        ax.fill_between(across, base, outline, color=self.colour, linewidth=0, zorder=2)


def _bars(marginal: pd.Series) -> list[tuple[str, float]]:
    """The states with their shares; past a limit, the likeliest ones and the rest together."""
    shares = marginal.to_numpy(float)
    n_kept = len(shares) if len(shares) <= _MOST_STATES else _MOST_STATES - 1
    kept = np.sort(np.argsort(-shares, kind="stable")[:n_kept])
    bars = [(_shortened(marginal.index[state], _LONGEST_LINE), shares[state]) for state in kept]
    if n_kept < len(shares):
        bars.append((f"({len(shares) - n_kept} others)", np.delete(shares, kept).sum()))
    return bars


def _percentage(share: float) -> str:
    """Only what is impossible or certain reads 0% or 100%."""
    if share <= 0 or share >= 1 - 1e-15:
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def _mean_and_spread(mean: float, spread: float) -> str:
    if not spread:
        return f"= {mean:.6g}"
    digits = 3 + int(np.log10(max(abs(mean) / spread, 1)))
    return f"{mean:.{min(digits, 12)}g} ± {spread:.3g}"


def _shortened(label: Any, most: int) -> str:
    """A label on one line, without the control characters that SVG cannot hold."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(label)[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def _wrapped(label: Any) -> list[str]:
    return textwrap.wrap(_shortened(label, 4 * _LONGEST_LINE), _LONGEST_LINE) or [""]


def _width(text: str, size: float) -> float:
    return size * 1.04 * sum(map(_advance, text))  # hinting widens small text a little


@cache
def _advance(letter: str) -> float:
    """The width of a letter, as a share of the font's size."""
    font = FT2Font(font_manager.findfont(_FONT))
    if unicodedata.east_asian_width(letter) in "WF" or not font.get_char_index(ord(letter)):
        return 1.15
    font.set_size(100, 72)
    return float(font.load_char(ord(letter)).linearHoriAdvance / 65536 / 100)


def _write(ax: Axes, x: float, y: float, text: str, size: float, align: Any = "center") -> Text:
    font: dict[str, Any] = {
        "family": [_FONT, "sans-serif"],
        "size": size,
        "parse_math": False,
        "usetex": False,
    }
    label = _Label(x, y + 0.35 * size, text, color=style.INK, ha=align, in_layout=False, **font)
    label.natural_size = size
    ax.add_artist(label)
    return label


def _draw_link(ax: Axes, link: Link, route: list[Point]) -> None:
    look = link.look
    marks = link.marks or ("-->" if link.is_directed else "---")
    route = _draw_mark(ax, marks[0], _draw_mark(ax, marks[2], route, look)[::-1], look)[::-1]
    points = route[:1]
    for (x0, y0), (x1, y1) in pairwise(route):
        points += [(x0, y0 + 0.4 * (y1 - y0)), (x1, y1 - 0.4 * (y1 - y0)), (x1, y1)]
    codes = [Path.MOVETO] + [Path.CURVE4] * (len(points) - 1)
    ax.add_artist(PathPatch(Path(points, codes), fill=False, zorder=0.5, **look))


def _draw_mark(ax: Axes, mark: str, route: list[Point], look: dict[str, Any]) -> list[Point]:
    """Put an arrowhead or a circle at the end of a route, and give what is left of the route."""
    if mark == "-":
        return route
    (x, tip), half = route[-1], 2.2 + 0.55 * look["linewidth"]
    base = tip - np.copysign(_CIRCLE if mark == "o" else _ARROW, tip - route[0][1])
    if mark == "o":
        centre = x, (tip + base) / 2
        ax.add_artist(Circle(centre, _CIRCLE / 2, facecolor="white", edgecolor=look["color"]))
    else:
        head = Path([(x, tip), (x - half, base), (x + half, base)])
        ax.add_artist(PathPatch(head, facecolor=look["color"], linewidth=0))
    # The line stops at the mark, and so arrives straight.
    return [point for point in route if (point[1] - base) * (tip - base) < 0] + [(x, base)]


def _draw_weak_link(ax: Axes, link: Link, curve: Array) -> None:
    if link.is_directed:
        tip, is_line = curve[-1], np.hypot(*(curve - curve[-1]).T) >= _ARROW
        curve = curve[: max(is_line.sum(), 2)]
        across = (tip - curve[-1])[::-1] * (0.4, -0.4)
        head = Path([tip, curve[-1] - across, curve[-1] + across])
        ax.add_artist(PathPatch(head, facecolor=link.look["color"], linewidth=0, zorder=0.3))
    ax.add_artist(PathPatch(Path(curve), fill=False, zorder=0.3, **link.look))


def _legend_keys(nodes: dict[Name, Node], links: list[Link]) -> list[Any]:
    roles = {node.role for node in nodes.values()}
    keys: list[Any] = [Patch(label=r, **NODE_LOOKS[r]) for r in BAR_COLOURS if r in roles]
    counts = Counter(link.status for link in links)
    if counts.keys() - {"plain"}:
        for status, look in list(EDGE_LOOKS.items())[1:]:
            keys.append(Line2D([], [], label=f"{status} ({counts[status]})", **look))
    return keys
