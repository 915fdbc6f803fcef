"""A flow's statistics, by step and over the run, in memory that does not grow with its pairs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netsim.arrays import Floats
from netsim.kernel import tallying
from netsim.requests import PairBatch


class StepSums(NamedTuple):
    """Consecutive steps of one flow, as the tally sums them."""

    first_step: int
    rows: Floats


class Steps(NamedTuple):
    """One entry for each step. Where a step has no pairs, its statistics are NaN."""

    end_s: Floats
    length_s: Floats
    pairs: Floats
    paulis: Floats
    """The mean (qI, qX, qY, qZ), as columns. For GHZ states, over their members too."""
    ghz_fidelity: Floats
    """Zero for pairs."""
    pair_fidelity_variance: Floats
    latency_s: Floats
    latency_percentiles_s: Floats
    """The median, the 95th and the 99th, as columns."""


class Tally:
    """Takes a flow's batches, in order. A step includes its end but not its start.

    The first step is the one that holds the moment after `start_s`.
    """

    def __init__(self, step_s: float, start_s: float = 0.0) -> None:
        if not step_s > 0:
            raise ValueError(f"a step must be longer than 0 s, not {step_s}")
        self._step_s = float(step_s)
        self._open_step = self._first_step = math.floor(start_s / step_s * tallying.BOUNDARY_GRACE)
        self._open_row: Floats = np.zeros((1, tallying.ROW_COLUMNS))
        self._closed_rows: list[Floats] = []
        self._in_step, self._overall = np.empty((2, tallying.BINS, 2))
        self._bins_in_use = np.array([tallying.BINS, -1, tallying.BINS, -1])
        self.whole: Floats = np.zeros((1, tallying.ROW_COLUMNS))
        """The steps that have ended, summed up as one."""
        self.pairs = 0

    def add(self, batch: PairBatch) -> None:
        times_s, latencies_s, paulis = batch
        if not len(times_s) == len(latencies_s) == len(paulis) or paulis.shape[-1] != 4:
            raise ValueError("each pair of a batch needs a time, a latency and four probabilities")
        paulis = paulis.reshape(len(paulis), -1, 4)
        self._tally(times_s, latencies_s, paulis, math.floor(times_s.max() / self._step_s) + 1, 0)
        self.pairs += len(times_s)

    def take_steps(self, now_s: float, *, final: bool = False) -> StepSums:
        """The steps that have ended since the last call. A final call ends the open one too."""
        ended = math.ceil(now_s / (self._step_s * tallying.BOUNDARY_GRACE)) - (not final)
        if ended > self._open_step or final:
            self._tally(*_NO_PAIRS, ended, ended)
        if final:
            tallying.write_percentiles(self.whole[0], self._overall, *self._bins_in_use[2:])
        taken = StepSums(self._first_step, np.concatenate([self._open_row[:0], *self._closed_rows]))
        self._first_step, self._closed_rows = self._open_step, []
        return taken

    def _tally(
        self, times_s: Floats, latencies_s: Floats, paulis: Floats, last_step: int, ended: int
    ) -> None:
        rows = np.zeros((max(last_step - self._open_step, 0) + 1, tallying.ROW_COLUMNS))
        rows[:1] = self._open_row
        closed = tallying.tally(
            (times_s, latencies_s, paulis),
            self._open_step,
            ended,
            self._step_s,
            rows,
            (self._in_step, self._overall, self._bins_in_use, self.whole),
        )
        if closed:
            self._closed_rows.append(rows[:closed])
        self._open_row = rows[closed : closed + 1]
        self._open_step += closed


_NO_PAIRS = np.empty(0), np.empty(0), np.empty((0, 1, 4))


def statistics(sums: Sequence[StepSums], step_s: float, now_s: float) -> Steps:
    """Those of several flows, one after another. A step that `now_s` cuts short ends then."""
    rows = np.concatenate([each.rows for each in sums])
    counts = np.array([len(each.rows) for each in sums])
    offsets = np.array([each.first_step for each in sums]) - (counts.cumsum() - counts)
    steps = np.arange(len(rows)) + np.repeat(offsets, counts)
    lengths_s = now_s - steps * step_s
    pairs = rows[:, tallying.PAIRS]
    divisor = np.where(pairs > 0, pairs, np.nan)
    offset = rows[:, tallying.FIDELITY_SUM] / divisor
    others = rows[:, tallying.OTHER_SUMS :] / divisor[:, None]
    percentiles_s = rows[:, tallying.FIRST_PERCENTILE : tallying.OTHER_SUMS]
    return Steps(
        end_s=np.minimum((steps + 1) * step_s, now_s),
        length_s=np.where(lengths_s > step_s * (1 - 1e-7), step_s, lengths_s),
        pairs=pairs,
        paulis=np.column_stack([rows[:, tallying.FIRST_FIDELITY] + offset, others[:, :3]]),
        ghz_fidelity=others[:, 3],
        pair_fidelity_variance=np.maximum(
            rows[:, tallying.FIDELITY_SQUARES] / divisor - offset**2, 0
        ),
        latency_s=rows[:, tallying.LATENCY_SUM] / divisor,
        latency_percentiles_s=np.where(pairs[:, None] > 0, percentiles_s, np.nan),
    )
