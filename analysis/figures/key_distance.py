"""A study's secret-key rates against distance, beside the most that a bare fibre can give."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from analysis.figures.estimates import draw_estimates
from analysis.figures.sheet import Drawing, Sheet
from analysis.figures.style import MOST_LINES, ink
from analysis.figures.ticks import log_scale
from analysis.runs.reader import load_run
from analysis.studies.comparison import Comparison
from analysis.studies.frame import factors, names_by

_FEWEST_DISTANCES = 3


def plob_rate_hz(loss_db: "np.ndarray", uses_hz: float) -> "np.ndarray":
    """The bound on key without repeaters: −log₂(1 − η) bits a use, at transmissivity η."""
    return np.asarray(-uses_hz * np.log1p(-(10 ** (-loss_db / 10))) / math.log(2))


def key_rate_by_distance(comparison: Comparison) -> Iterator[Drawing]:
    """Drawn if a study of one flow varies a length, such as a chain's `total_length`."""
    runs, table = comparison.runs, comparison.table
    others = [key for key in factors(runs) if not key.endswith("length")]
    rows = table[table["metric"] == "key_rate_hz"].dropna(subset="value")
    if rows.empty or others == factors(runs) or "folder" not in runs:
        return
    folders = runs[runs["status"] == "finished"].groupby("group")["folder"].first()
    km, loss_db, uses_hz = np.transpose([_fibre(folders[group]) for group in rows["group"]])
    keyed = rows.assign(x=km)[rows["value"] > 0]
    names = names_by(keyed, others)
    if not km.all() or len(set(km)) < _FEWEST_DISTANCES or not 0 < names.nunique() <= MOST_LINES:
        return
    # One curve bounds them all only if all have the same fibre and source.
    db_per_km = loss_db[0] / km[0]
    has_bound = np.allclose(loss_db / km, db_per_km) and np.allclose(uses_hz, uses_hz[0])
    has_bound &= db_per_km > 0

    def paint(sheet: Sheet) -> None:
        panel = sheet.panel(sheet.plot_height(3.6))
        draw_estimates(panel, keyed, names)
        bottom, top = keyed["value"].min() / 3, keyed["value"].max() * 3
        x = np.linspace(keyed["x"].min(), keyed["x"].max() * 1.03, 200)
        if has_bound:
            bound = plob_rate_hz(db_per_km * x, uses_hz[0])
            panel.line("PLOB bound", x, bound, linestyle="--", color=ink(), linewidth=1)
            top = max(top, bound[0] * 1.5)
        log_scale(panel.y, math.log10(top / bottom))
        panel.set(xlabel="Distance (km)", xlim=(0, x[-1]))
        panel.set(ylabel="Secret-key rate (bits/s)", ylim=(bottom, top))

    caption = "Secret-key rate against the distance between the ends. Rates of zero are left out."
    if has_bound:
        caption += " No link without repeaters can pass the PLOB bound."
    yield Drawing("key_rate_by_distance", caption, paint)


def _fibre(folder: str) -> tuple[float, float, float]:
    """The kilometres, the loss and the fastest source of a run's only route. Else zeros."""
    network = load_run(folder).network
    if len(network["routes"]) != 1:
        return 0, 0, 0
    by_ends = {frozenset(link["between"]): link for link in network["links"]}
    links = [by_ends[frozenset(hop)] for hop in pairwise(network["routes"][0]["path"])]
    length_m, loss_db, uses_hz = (
        np.array([link.get(key) for link in links], dtype=float)
        for key in ("length_m", "loss_db", "source_frequency_hz")
    )
    return length_m.sum() / 1e3, loss_db.sum(), uses_hz.max()
