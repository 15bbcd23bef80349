"""Pictures of PAGs, whose edges have a mark at each end."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from pgm.core.types import Name
from pgm.plotting.network.looks import Link, Node
from pgm.plotting.network.plot import svg_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_pag(edges: pd.DataFrame, nodes: Iterable[Name], *, ax: "Axes | None" = None) -> "Axes":
    """Draw edges with a `source`, a `mark` such as "o->", a `target` and perhaps a `status`."""
    from pgm.plotting.network.canvas import draw

    statuses = edges.get("status", ["plain"] * len(edges))
    rows = zip(edges["source"], edges["mark"], edges["target"], statuses, strict=True)
    links = [Link(a, b, mark in ("-->", "o->"), own, marks=mark) for a, mark, b, own in rows]
    return draw({name: Node(name) for name in nodes}, links, ax)


def pag_svg(edges: pd.DataFrame, nodes: list[Name]) -> str | None:
    """`plot_pag` as SVG, or None if it is too large for a glance."""
    return svg_of(partial(plot_pag, edges, nodes), len(nodes), len(edges))
