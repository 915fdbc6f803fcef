"""The `learning.data` section: where the samples come from and how clients share them."""

import re
from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from learning.data import partitions
from learning.data.dataset import Dataset
from learning.data.features import FeatureCount
from learning.data.federate import federate
from learning.data.reading import Kmers, SourceSettings
from learning.data.rows import FederatedData
from learning.data.settings import DataSettings
from learning.data.sources.arrays import holds_arrays, read_arrays
from learning.data.sources.builtin import CLASSES, load_builtin
from learning.errors import listing
from scenarios.errors import SettingError, blame
from scenarios.objects.source_files import path_sha256
from scenarios.reading.suffixes import PARQUET, WORKBOOKS
from scenarios.schema.base import InputPath
from scenarios.schema.derived import DerivedSection, keys_of, section_of
from scenarios.schema.roles import Form, Role

GENERATED_ROWS = {"fraud_like": 20_000, "dna_like": 2_000}
MOST_GENERATED_ROWS = 1_000_000

PARTITIONS = Role(
    noun="partition",
    home=partitions,
    methods=("assign",),
    default="iid",
    written=[section_of(partitions.ByColumn, "kind")],
)

_ONE_ARRAY = re.compile(r"(\.npy|ubyte(\.gz)?)$", re.IGNORECASE)
_SOURCE_KEYS = {"rows", *(each.name for each in fields(SourceSettings))}
"""The keys that only some sources use."""


@keys_of(DataSettings)
class DataSection(DerivedSection):
    """The samples, and how the clients share them."""

    file: InputPath | None = None
    """A table (text, xlsx or Parquet), an `.npz` file, or a folder of IDX files or of sequences."""
    partition: Annotated[Form[partitions.Partition], PARTITIONS] = Field(
        default_factory=PARTITIONS.default_form
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_in_source(cls, keys: object) -> object:
        if not isinstance(keys, dict) or keys.get("file") is not None:
            return keys
        dataset = keys.get("dataset") or "breast_cancer"
        return {"rows": GENERATED_ROWS.get(str(dataset)), **keys, "dataset": dataset}

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if self.file and self.dataset:
            raise SettingError(
                ("file",), f"`dataset` is {self.dataset}; remove it or set it to null"
            )
        with blame():
            settings: DataSettings = self.make()
        source, used = self._source()
        if self.file and not holds_arrays(self.file):
            _refuse_misplaced_images(self.file, wants_images=self.resize is not None)
        for key in sorted(_SOURCE_KEYS - used):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise SettingError((key,), f"does not apply to {source}")
        is_table = "label" in used
        if is_table and self.label is None:
            raise SettingError(
                ("file",), "a table needs `label`, the name of its column of classes"
            )
        if self.columns and (self.drop or self.keep):
            raise SettingError(("columns",), "names every column to use; remove `drop` and `keep`")
        if self.kmers and is_table and self.kmers.column is None:
            raise SettingError(("kmers",), "a table needs `column`, the name of its sequences")
        if self.kmers and self.kmers.column and not is_table:
            raise SettingError(("kmers", "column"), f"does not apply to {source}")
        if settings.site_column and not (is_table or source == "fraud_like"):
            raise SettingError(("partition",), f"{source} has no named columns to partition by")
        return self

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if self.dataset in CLASSES and self.classes:
            known = CLASSES[self.dataset]
            if len(set(self.classes) & set(known)) < len(self.classes):
                raise SettingError(("classes",), f"expected different ones among {listing(known)}")
        if self.dataset and (self.rows or 0) > MOST_GENERATED_ROWS:
            raise SettingError(
                ("rows",), f"{self.rows:,} is above {MOST_GENERATED_ROWS:,}, the limit"
            )
        return self

    def _source(self) -> tuple[str, set[str]]:
        """The source's name in messages, and those of `_SOURCE_KEYS` that it uses."""
        if self.file is None:
            generated = {"fraud_like": {"rows"}, "dna_like": {"rows", "kmers"}}
            return str(self.dataset), generated.get(str(self.dataset), {"classes"})
        if holds_arrays(self.file):
            return "images or arrays", {"classes", "rows", "resize"}
        if self.file.is_dir():
            return "a folder of sequences", {"classes", "rows", "kmers"}
        suffix = self.file.suffix.lower()
        unused = set() if suffix in WORKBOOKS else {"sheet"}
        unused |= {"header"} if suffix in PARQUET else set()
        return f"a {suffix} file" if suffix else f"the file {self.file.name}", _SOURCE_KEYS - unused

    def build(
        self, clients: Sequence[str], features: FeatureCount, generator: np.random.Generator
    ) -> FederatedData:
        settings: DataSettings = self.make()
        with blame("learning", "data"):
            source = self._load().sample(self.rows) if self.rows else self._load()
            return federate(source, clients, settings, features, generator, settings, self.positive)

    def _load(self) -> Dataset:
        settings: DataSettings = self.make()
        if self.file:
            return _read(self.file, path_sha256(self.file), settings.reading, settings.site_column)
        if self.dataset in CLASSES:
            return load_builtin(self.dataset, settings.classes or CLASSES[self.dataset])

        from learning.data.sources.synthetic import load_dna_like, load_fraud_like

        rows = self.rows or GENERATED_ROWS[self.dataset]
        if self.dataset == "fraud_like":
            return load_fraud_like(rows, settings.site_column)
        return load_dna_like(rows, settings.kmers or Kmers())


def _refuse_misplaced_images(path: Path, *, wants_images: bool) -> None:
    """Say what is wrong with `path`, which holds no arrays, before any key is blamed."""
    if path.is_dir() and wants_images:
        held = listing(sorted(each.name for each in path.iterdir()), 6) or "nothing"
        problem = f"has no IDX files such as train-images-idx3-ubyte; it holds {held}"
    elif path.is_file() and _ONE_ARRAY.search(path.name):
        problem = "is one array"
    else:
        return
    advice = "Name the folder of all four IDX files, or an .npz file with x and y"
    raise SettingError(("file",), f"{problem}. {advice}")


@lru_cache(maxsize=4)
def _read(path: Path, sha256: str, reading: SourceSettings, site: str | None) -> Dataset:
    """A sweep asks for the same data in every run."""
    if holds_arrays(path):
        return read_arrays(path, reading)

    from learning.data.sources.sequences import read_class_folders
    from scenarios.reading.samples import load_table

    return read_class_folders(path, reading) if path.is_dir() else load_table(path, reading, site)
