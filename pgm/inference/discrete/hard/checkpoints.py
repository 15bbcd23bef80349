"""Running a plan in segments that take turns in the same memory.

The way up keeps only the messages that leave a segment. The way down works each segment out again
from those checkpoints, so memory goes as the square root of the plan, for half as much time again.
"""

from collections.abc import Callable, Iterator

import numpy as np

from pgm.core.types import Array
from pgm.inference.discrete.layouts import NONE
from pgm.inference.discrete.workspace import Workspace

_ROOMY_CELLS = 2**24  # Fresh memory beyond this takes as long to touch as the steps take to redo.


class Checkpoints:
    """New places for the tables and messages of the plan that a workspace has laid out."""

    def __init__(self, space: Workspace, room: float) -> None:
        self._space, work = space, space.work
        n_steps, first = work.n_steps.item(0), work.first_message.item(0)
        self._steps, self._messages = slice(n_steps), slice(first, first + n_steps)
        tables, messages = work.table_size[:n_steps], work.message_size[:n_steps]
        stays = work.table_at[:n_steps] != NONE
        starts = work.axes_start[self._messages]
        is_sent = starts < work.axes_end[self._messages]
        receivers = np.where(is_sent, work.axis_position[starts], n_steps).clip(max=n_steps - 1)
        lengths = messages + tables * stays
        front = space.model.state_start[-1]
        self._pool = front + int(tables[~stays].max(initial=0))

        def cut(n_segments: float) -> tuple[int, Array, Array, Array]:
            before = np.cumsum(lengths) - lengths
            segments = before // (lengths.sum() / n_segments)
            offsets = before - before[np.searchsorted(segments, segments)]
            saved = messages * (segments != segments[receivers])
            pool_end = self._pool + int((offsets + lengths).max(initial=0))
            saved_at = np.where(saved, pool_end + np.cumsum(saved) - saved, self._pool + offsets)
            return pool_end + int(saved.sum()), segments, self._pool + offsets, saved_at

        best = cut(1)
        if best[0] > min(room, _ROOMY_CELLS) and n_steps:
            best = min(map(cut, np.geomspace(1, 4 * n_steps, 48)), key=lambda own: own[0])
        self.n_cells, segments, self._pooled_at, self._saved_at = best
        self._table_at = np.where(stays, self._pooled_at + messages, NONE)
        ends = [*(np.flatnonzero(np.diff(segments)) + 1).tolist(), n_steps]
        self.segments = list(zip([0, *ends], ends, strict=False))

    def up(self, ticks: Iterator[object]) -> float:
        """Run the plan, which was just laid out, with a tick a segment. Returns the log total."""
        work = self._space.work
        work.scratch_at[0] = self._space.model.state_start[-1]
        work.table_at[self._steps], work.input_at[self._messages] = self._table_at, self._saved_at
        for (work.first_step[0], work.end_step[0]), _ in zip(self.segments, ticks, strict=False):
            self._space.collect()
        return work.log_total.item(0)

    def down(self, ticks: Iterator[object], visit: Callable[[int], None]) -> None:
        """After `up`, call a kernel on each segment in turn, from the last, with its tables."""
        work = self._space.work
        places = work.input_at[self._messages]
        for (first, end), _ in zip(reversed(self.segments), ticks, strict=False):
            work.first_step[0], work.end_step[0] = first, end
            if end < len(places):
                # What later segments sent back lies where this one's checkpoints were.
                places[first:end] = self._pooled_at[first:end]
                self._space.collect()
                places[first:end] = self._saved_at[first:end]
            visit(self._space.address)
