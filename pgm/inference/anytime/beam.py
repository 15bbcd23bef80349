"""Giving variables their states in turn, in many rows at once, with mini-buckets as a guide.

Each step extends every row by every state. A row remembers only the variables that later tables
mention, so rows that agree on those are merged. What is left is thinned to the beam's width.

To estimate, merged weights are added, and thinning is at random and without bias (Fearnhead and
Clifford 2003; Broka et al. 2018). To maximise, the best rows are kept, and the best score among
those dropped bounds all that they could have led to. A beam that was never thinned is exact.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from pgm.core.jit.kernels import as_int, bare_helper, bare_kernel
from pgm.core.jit.random import new_stream, scramble, uniform
from pgm.core.threads import stop_if_abandoned
from pgm.core.types import Array
from pgm.inference.sampling.mini_buckets import MiniBuckets
from pgm.inference.sampling.steps import steps_at, steps_of

_WORD_BITS = 63
_THRESHOLD_PASSES = 4
# A row's chance to be kept goes as this power of its weight. Below 1, rows that the guide wrongly
# thinks little of last long enough to show it.
_POWER = 0.6
_NOISE = 2.0


class Rows(NamedTuple):
    """Room for a step's rows."""

    keys: Array  # `keys[row, word]`: the states that a row remembers, as bits
    logs: Array  # its weight or score
    origins: Array  # the row that it extends, times the number of states, plus its state


class Run(NamedTuple):
    """An unbiased estimate of the total for each of some settings of the targets."""

    settings: Array
    log_totals: Array
    is_exact: bool


class Found(NamedTuple):
    """The states of a beam's best row, if any was left, and the best score that it dropped."""

    states: dict[int, int] | None
    log_score: float
    log_dropped: float


class Beam:
    """Runs over `variables` and whatever their tables mention, remembering the `targets`."""

    def __init__(
        self, buckets: MiniBuckets, variables: Collection[int], targets: Sequence[int] = ()
    ) -> None:
        mentions = _mentions(buckets, {*variables, *targets})
        self.variables, self._targets = _depth_first(mentions, targets), targets
        self._steps, self._sizes = steps_of(buckets, self.variables), buckets.sizes
        self._places, self._masks = _allocate(self.variables, mentions, self._sizes, targets)
        self._most_states = max((self._sizes[own] for own in self.variables), default=1)

    def bytes_per_row(self, maximises: bool) -> int:
        """The memory of a run, over its width."""
        room = (self._most_states + 1) * (8 * self._masks.shape[1] + 64)
        return room + maximises * 4 * len(self.variables)

    def sample(self, width: int, rng: np.random.Generator) -> Run:
        """One independent run."""
        stream, is_exact = new_stream(rng), True
        picks, chances = np.empty(width + 1, np.int64), np.empty((width + 1) * self._most_states)

        def choose(variable: int, rows: Rows, n_rows: int) -> Array:
            nonlocal is_exact
            if n_rows <= width:
                kept = np.arange(n_rows)
            else:
                kept = picks[: _thin(rows.logs, n_rows, _POWER, stream, chances, picks)]
                is_exact = False
            if variable in self._targets:  # Side by side, each setting's rows keep their share.
                kept = kept[np.argsort(self._settings(rows.keys[kept]), kind="stable")]
            return kept

        keys, logs = self._run(width + 1, False, -math.inf, choose)
        return Run(self._settings(keys), logs, is_exact)

    def search(self, width: int, floor: float, rng: np.random.Generator | None) -> Found:
        """The best row above the floor. With `rng` the rows vary, and seldom share a dead end."""
        dropped, trail = -math.inf, []

        def choose(variable: int, rows: Rows, n_rows: int) -> Array:
            nonlocal dropped
            kept = np.arange(n_rows)
            if n_rows > width:
                noise = 0.0 if rng is None else _NOISE * rng.gumbel(size=n_rows)
                ranked = np.argpartition(rows.logs[:n_rows] + noise, n_rows - width)
                kept, dropped = ranked[-width:], max(dropped, rows.logs[ranked[:-width]].max())
            trail.append((variable, rows.origins[kept]))
            return kept

        logs = self._run(width, True, floor, choose)[1]
        if not len(logs):
            return Found(None, -math.inf, float(dropped))
        states, row = {}, 0
        for variable, origins in reversed(trail):
            row, states[variable] = divmod(origins.item(row), self._sizes[variable])
        return Found(states, logs.item(), float(dropped))

    def _run(
        self, width: int, maximises: bool, floor: float, choose: Callable[[int, Rows, int], Array]
    ) -> tuple[Array, Array]:
        room, n_words = width * self._most_states, self._masks.shape[1]
        rows = Rows(np.empty((room, n_words), np.int64), np.empty(room), np.empty(room, np.int32))
        slots, scores = np.empty(4 * room, np.int32), np.empty(self._most_states)
        keys, logs = np.zeros((1, n_words), np.int64), np.array([self._steps.fields.log_scale])
        layout = self._steps.address, self._places, self._masks
        for step, variable in enumerate(self.variables):
            stop_if_abandoned()
            n_rows = _extend(*layout, step, keys, logs, maximises, floor, slots, scores, *rows)
            kept = choose(variable, rows, n_rows)
            keys, logs = rows.keys.take(kept, 0), rows.logs.take(kept)
            if not len(kept):
                break
        return keys, logs

    def _settings(self, keys: Array) -> Array:
        settings = np.zeros(len(keys), np.int64)
        for target in self._targets:
            word, shift, mask = self._places[target]
            settings = settings * self._sizes[target] + (keys[:, word] >> shift & mask)
        return settings


def _mentions(buckets: MiniBuckets, wanted: set[int]) -> dict[int, set[int]]:
    """What the tables of these variables mention, and of those in turn, in order of elimination."""
    mentions = {}
    for variable, parts in buckets.buckets.items():
        if variable in wanted:
            mentions[variable] = {own for part in parts for own in buckets.scopes[part][1:]}
            wanted |= mentions[variable]
    return mentions


def _depth_first(mentions: dict[int, set[int]], targets: Sequence[int]) -> list[int]:
    """An order that ends one branch of the elimination tree before it starts the next.

    Small branches go first, so little has to be remembered for long, and the targets' go last.
    """
    users, children = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
    tops, loads = dict[int, int](), dict[int, int]()
    for variable, others in mentions.items():
        loads[variable] = 1 + len(mentions) * (variable in targets)
        for user in users[variable]:
            while user in tops:  # Climb to the top of its tree, and shorten the way.
                tops[user], user = variable, tops[user]
            if user != variable:
                tops[user], loads[variable] = variable, loads[variable] + loads[user]
                children[variable].append(user)
        for other in others:
            users[other].append(variable)
    waiting, order = sorted(mentions.keys() - tops, key=lambda own: (-loads[own], own)), []
    while waiting:
        order.append(waiting.pop())
        waiting += sorted(children[order[-1]], key=lambda own: -loads[own])
    return order


def _allocate(
    order: list[int], mentions: dict[int, set[int]], sizes: Sequence[int], targets: Sequence[int]
) -> tuple[Array, Array]:
    """Each variable's word, shift and mask in a key, and the bits that outlive each step."""
    last_steps = {
        own: at for at, variable in enumerate(order) for own in (variable, *mentions[variable])
    }
    places, free = np.zeros((len(sizes), 3), np.int64), defaultdict[int, list[int]](list)
    starts, end, live, masks = dict[int, int](), 0, 0, []
    for step, variable in enumerate(order):
        n_bits = (sizes[variable] - 1).bit_length()
        if not free[n_bits]:
            if end % 64 + n_bits > _WORD_BITS:
                end += -end % 64
            free[n_bits].append(end)
            end += n_bits
        starts[variable] = free[n_bits].pop()
        places[variable] = *divmod(starts[variable], 64), 2**n_bits - 1
        live |= 2**n_bits - 1 << starts[variable]
        for own in sorted({variable, *mentions[variable]}):
            if last_steps[own] == step and own not in targets:
                n_bits = (sizes[own] - 1).bit_length()
                live ^= 2**n_bits - 1 << starts[own]
                free[n_bits].append(starts[own])
        masks.append(live)
    n_words = end // 64 + 1
    packed = b"".join(mask.to_bytes(8 * n_words, "little") for mask in masks)
    return places, np.frombuffer(packed, "<i8").astype(np.int64).reshape(-1, n_words)


@bare_kernel
def _extend(
    address: int,
    places: Array,
    masks: Array,
    step: int,
    old_keys: Array,
    old_logs: Array,
    maximises: bool,
    floor: float,
    slots: Array,
    scores: Array,
    keys: Array,
    logs: Array,
    origins: Array,
) -> int:
    """Fill `keys`, `logs` and `origins` with the merged rows above the floor. Returns how many."""
    steps, n_words = steps_at(address), keys.shape[1]
    variable, n_states = steps.variables[step], steps.sizes[step]
    n_slots, n_rows = as_int(2), as_int(0)
    while n_slots < 2 * len(old_logs) * n_states:
        n_slots *= 2
    for slot in range(n_slots):
        slots[slot] = -1
    for row in range(len(old_logs)):
        for state in range(n_states):
            scores[state] = old_logs[row]
        for table in range(steps.table_start[step], steps.table_start[step + 1]):
            entry, first = steps.value_start[table], steps.scope_start[table]
            for axis in range(first + 1, steps.scope_start[table + 1]):
                own = steps.scope[axis]
                code = old_keys[row, places[own, 0]] >> places[own, 1] & places[own, 2]
                entry += code * steps.strides[axis]
            for state in range(n_states):
                scores[state] += steps.values[entry + state * steps.strides[first]]
        for state in range(n_states):
            score, mixed = scores[state], np.uint64(0)
            if not score > floor:
                continue
            for word in range(n_words):
                added = state << places[variable, 1] if word == places[variable, 0] else 0
                keys[n_rows, word] = (old_keys[row, word] | added) & masks[step, word]
                mixed = scramble(mixed + np.uint64(keys[n_rows, word]))
            slot = as_int(mixed) & n_slots - 1
            while slots[slot] >= 0 and _differ(keys, as_int(slots[slot]), n_rows):
                slot = slot + 1 & n_slots - 1
            twin = slots[slot]
            if twin < 0:
                slots[slot], logs[n_rows], origins[n_rows] = n_rows, score, row * n_states + state
                n_rows += 1
            elif not maximises:
                gap = abs(score - logs[twin])
                logs[twin] = max(score, logs[twin]) + math.log(1 + math.exp(-gap))
            elif score > logs[twin]:
                logs[twin], origins[twin] = score, row * n_states + state
    return n_rows


@bare_helper
def _differ(keys: Array, one: int, other: int) -> bool:
    bits = 0
    for word in range(keys.shape[1]):
        bits |= keys[one, word] ^ keys[other, word]
    return bits != 0


@bare_kernel
def _thin(
    logs: Array, n_rows: int, power: float, stream: Array, chances: Array, picks: Array
) -> int:
    """Fill `picks` with rows, whose weights grow to make up for the rest. Returns how many.

    Heavy rows are sure to stay. The others are laid end to end, and cut into equal lengths that
    each keep one.
    """
    width, peak, length = len(picks) - 1, -math.inf, math.inf
    for row in range(n_rows):
        peak = max(peak, logs[row])
    for row in range(n_rows):
        chances[row] = math.exp(power * (logs[row] - peak))
    for _ in range(_THRESHOLD_PASSES):
        n_sure, light = 0, 0.0
        for row in range(n_rows):
            n_sure += chances[row] >= length
            light += chances[row] * (chances[row] < length)
        if light > 0 and n_sure < width:
            length = light / (width - n_sure)
    n_picked, n_cuts, reached, cut, log_length = 0, 0, 0.0, uniform(stream), math.log(length)
    for row in range(n_rows):
        if chances[row] < length:
            reached, before = reached + chances[row] / length, n_cuts
            while cut < reached:
                n_cuts += 1
                cut = n_cuts + uniform(stream)
            if n_cuts == before:
                continue
            logs[row] += log_length - power * (logs[row] - peak)
            if n_cuts > before + 1:
                logs[row] += math.log(n_cuts - before)
        if n_picked <= width:
            picks[n_picked], n_picked = row, n_picked + 1
    return n_picked
