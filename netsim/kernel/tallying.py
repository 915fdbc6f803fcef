"""Sums and latency histograms over a stream of pairs, one row for each step of time.

A latency falls in one of 128 bins to each doubling, found from the leading bits of its float. A
percentile is the mean of the latencies in its bin, so it is within 0.8% of the exact one.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netsim import ghz
from netsim.arrays import Floats
from netsim.kernel.compiling import entry, inner

PERCENTILES = (0.5, 0.95, 0.99)
# Columns of a row. Fidelities are summed as differences from the first, which keeps the variance.
PAIRS, FIRST_FIDELITY, FIDELITY_SUM, FIDELITY_SQUARES, LATENCY_SUM, FIRST_PERCENTILE = range(6)
# Then come the sums of qX, qY, qZ and a GHZ fidelity.
OTHER_SUMS = FIRST_PERCENTILE + len(PERCENTILES)
X_SUM, Y_SUM, Z_SUM, GHZ_SUM, ROW_COLUMNS = range(OTHER_SUMS, OTHER_SUMS + 5)
# Columns of a histogram, and the entries that say which bins the step and the whole run have used.
# Other bins are never touched, so a short flow pays for few.
COUNT, TOTAL = range(2)
LOWEST, HIGHEST, LOWEST_EVER, HIGHEST_EVER = range(4)

_DROPPED_BITS = 52 - 7
_FIRST_BIN = int(np.float64(2.0**-41).view(np.int64)) >> _DROPPED_BITS
BINS = 80 * 128
BOUNDARY_GRACE = 1 + 1e-12
"""A pair that arrives as a step ends belongs to that step, whatever the rounding."""


Histograms = tuple[Floats, Floats, NDArray[np.int64], Floats]
"""The step's and the whole run's, their bins in use, and the row of the whole run."""


@entry
def tally(
    pairs: tuple[Floats, Floats, Floats],
    step: int,
    ended: int,
    step_s: float,
    rows: Floats,
    histograms: Histograms,
) -> int:
    """Add pairs to `rows`, the first of which is the open `step`, and close those before `ended`.

    The pairs are their times, latencies, and a row for each member. Gives how many steps closed.
    """
    times_s, latencies_s, paulis = pairs
    in_step, _, bins_in_use, _ = histograms
    closed = pair = 0
    while True:
        row, end_s = rows[closed], (step + closed + 1) * step_s * BOUNDARY_GRACE
        # Sums are quicker in variables than in the row.
        count, first, waits_s = row[PAIRS], row[FIRST_FIDELITY], row[LATENCY_SUM]
        fidelities, squares = row[FIDELITY_SUM], row[FIDELITY_SQUARES]
        x, y, z, whole = row[X_SUM], row[Y_SUM], row[Z_SUM], row[GHZ_SUM]
        while pair < len(times_s) and times_s[pair] <= end_s:
            at, pair = np.uint64(pair), pair + 1
            state, latency_s = _mean_and_ghz_fidelity(paulis, at), latencies_s[at]
            first, count, waits_s = first if count else state[0], count + 1, waits_s + latency_s
            difference = state[0] - first
            fidelities, squares = fidelities + difference, squares + difference * difference
            x, y, z, whole = x + state[1], y + state[2], z + state[3], whole + state[4]
            bits = int(np.float64(latency_s).view(np.int64))
            place = max(0, min((bits >> _DROPPED_BITS) - _FIRST_BIN, BINS - 1))
            if place < bins_in_use[LOWEST] or place > bins_in_use[HIGHEST]:
                _take_in(place, histograms)
            in_step[place, COUNT] += 1
            in_step[place, TOTAL] += latency_s
        row[PAIRS], row[FIRST_FIDELITY], row[LATENCY_SUM] = count, first, waits_s
        row[FIDELITY_SUM], row[FIDELITY_SQUARES] = fidelities, squares
        row[X_SUM], row[Y_SUM], row[Z_SUM], row[GHZ_SUM] = x, y, z, whole
        if pair == len(times_s) and step + closed >= ended:
            return closed
        _close(row, histograms)
        closed += 1


@inner
def _mean_and_ghz_fidelity(paulis: Floats, at: Any) -> tuple[float, float, float, float, float]:
    """The mean (qI, qX, qY, qZ) of a state's members, and its fidelity, or zero for a pair."""
    members = paulis.shape[1]
    if members == 1:
        return paulis[at, 0, 0], paulis[at, 0, 1], paulis[at, 0, 2], paulis[at, 0, 3], 0.0
    none, x, y, z, terms = 0.0, 0.0, 0.0, 0.0, (1.0, 1.0, 1.0, 1.0)
    for k in range(members):
        row = paulis[at, k, 0], paulis[at, k, 1], paulis[at, k, 2], paulis[at, k, 3]
        none, x, y, z = none + row[0], x + row[1], y + row[2], z + row[3]
        terms = ghz.fidelity_terms(terms, row)
    fidelity = (terms[0] + terms[1] + terms[2] + terms[3]) / 2
    return none / members, x / members, y / members, z / members, fidelity


@entry
def write_percentiles(row: Floats, histogram: Floats, lowest: int, highest: int) -> None:
    seen, found = 0.0, 0
    for at in range(lowest, highest + 1):
        seen += histogram[at, COUNT]
        while found < len(PERCENTILES) and seen >= math.ceil(PERCENTILES[found] * row[PAIRS]):
            row[FIRST_PERCENTILE + found] = histogram[at, TOTAL] / histogram[at, COUNT]
            found += 1


@inner
def _take_in(at: int, histograms: Histograms) -> None:
    """Widen the bins in use to this one, and clear those that are new to the run."""
    in_step, overall, used, _ = histograms
    used[LOWEST], used[HIGHEST] = min(used[LOWEST], at), max(used[HIGHEST], at)
    if used[HIGHEST_EVER] < 0:
        used[LOWEST_EVER], used[HIGHEST_EVER] = at, at - 1
    for start, stop in ((at, used[LOWEST_EVER]), (used[HIGHEST_EVER] + 1, at + 1)):
        for new in range(start, stop):
            in_step[new, COUNT] = in_step[new, TOTAL] = overall[new, COUNT] = overall[
                new, TOTAL
            ] = 0
    used[LOWEST_EVER], used[HIGHEST_EVER] = min(used[LOWEST_EVER], at), max(used[HIGHEST_EVER], at)


@inner
def _close(row: Floats, histograms: Histograms) -> None:
    """Write a step's percentiles, and add the step to the whole run."""
    in_step, overall, used, whole = histograms
    write_percentiles(row, in_step, used[LOWEST], used[HIGHEST])
    for at in range(used[LOWEST], used[HIGHEST] + 1):
        overall[at, COUNT] += in_step[at, COUNT]
        overall[at, TOTAL] += in_step[at, TOTAL]
        in_step[at, COUNT] = in_step[at, TOTAL] = 0
    used[LOWEST], used[HIGHEST] = BINS, -1
    whole[0, PAIRS] += row[PAIRS]
    whole[0, FIDELITY_SUM] += row[FIDELITY_SUM] + row[PAIRS] * row[FIRST_FIDELITY]
    whole[0, LATENCY_SUM] += row[LATENCY_SUM]
    for column in range(OTHER_SUMS, ROW_COLUMNS):
        whole[0, column] += row[column]
