"""Figures of runs and studies. Importing one of these modules imports matplotlib."""

from collections.abc import Sequence

from analysis.requirements.answer import Frontier, Requirement
from analysis.runs.reader import Run
from analysis.studies.comparison import Comparison

Drawable = Run | Sequence[Run] | Comparison | Requirement | Frontier
