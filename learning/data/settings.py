"""Every setting that leads from a source of samples to the clients' features."""

from dataclasses import fields
from typing import Annotated, Literal

from pydantic import Field

from learning.data.features import Scaling
from learning.data.reading import CellText, SourceSettings
from learning.data.splitting import Split
from learning.settings import checked

DatasetName = Literal["breast_cancer", "wine", "iris", "digits", "fraud_like", "dna_like"]


@checked
class _Choice:
    dataset: DatasetName | None = None
    """A built-in data set; `breast_cancer` without `file`. The `_like` ones are synthetic."""
    rows: Annotated[int, Field(ge=10)] | None = None
    """Samples to take from a file, or to make: 20,000 of `fraud_like`, 2,000 of `dna_like`."""
    positive: CellText | None = None
    """Of two classes, the one that precision, recall and F1 speak of; by default the rarer."""


@checked
class DataSettings(Split, Scaling, SourceSettings, _Choice):
    """Its fields come from the last of these to the first."""

    @property
    def reading(self) -> SourceSettings:
        """That part alone, so that runs which differ in the rest read their source once."""
        return SourceSettings(
            **{each.name: getattr(self, each.name) for each in fields(SourceSettings)}
        )
