"""From a table's columns to a data set."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.dataset import (
    Dataset,
    Extraction,
    Sites,
    Variable,
    content_ranks,
    training_rows,
)
from learning.data.names import ColumnNames, as_categories, fold
from learning.data.reading import SourceSettings
from learning.data.sources import images, leaks
from learning.data.sources.cells import Table, Text, describe
from learning.data.sources.columns import DATES, IDS, ByVariable, ColumnReader
from learning.data.sources.labels import read_labels
from learning.data.sources.sequences import encode_sequences
from learning.data.steps import Array, gaps_in
from learning.errors import DataError, listing

_CATEGORIES = "Read as categories"
_GAPS = "Missing numbers take the training samples' mean in"
_GIVEAWAYS = "Each of these columns alone predicts the label, so consider `drop`"


def tabulate(table: Table, reading: SourceSettings, site: str | None = None) -> Dataset:
    """Features come in the order of `columns`, or the table's. `site` is the partition's column."""
    table, names = replace(table, decimal=reading.decimal), ColumnNames(table.columns)
    label = names.find("label", str(reading.label))
    features = _feature_names(table, names, reading, site)
    markers: dict[str, set[str]] = defaultdict(set)
    if isinstance(reading.missing, dict):
        for column, cells in reading.missing.items():
            markers[names.find("missing", column)].update(map(fold, cells))
    else:  # A marker for every column, such as -1 or 0, may also be a class.
        everywhere = set(map(fold, reading.missing))
        markers |= {name: everywhere for name in table.columns if name != label}

    text = table.text(label)
    labels, classes, notes = read_labels(text, reading.classes, table.parts, markers[label])
    table, labels = table.only(labels >= 0), labels[labels >= 0]
    reader = ColumnReader(table, labels, reading)
    columns = reader.read(features, markers)
    if reading.incomplete == "drop" and columns:
        complete = ~np.any([gaps_in(*each) for each in columns.items()], axis=0)
        columns = {variable: values[complete] for variable, values in columns.items()}
        table, labels = table.only(complete), labels[complete]
        notes.append(f"Samples left out as incomplete: {(~complete).sum():,}.")
        if len(np.unique(labels)) < 2:
            raise DataError("incomplete", "the complete samples have fewer than two classes")
    notes += _notes(reader.findings, columns, labels)

    training, keys = training_rows(table.parts), {v.name: values for v, values in columns.items()}
    if reading.category_coding == "integers":
        columns = dict(_as_integers(*each, training) for each in columns.items())
    extraction = Extraction(
        columns=tuple(columns),
        decimal=reader.table.mark,
        separator=table.separator,
        unnamed=None if reading.header else (len(table.columns), list(table.columns).index(label)),
        kmers=reading.kmers,
    )
    variables, values = list(columns), list(columns.values())
    if reading.kmers and reading.kmers.column:
        sequences = table.text(names.find("kmers", reading.kmers.column))
        words, numbers, hints = encode_sequences(sequences, reading.kmers)
        variables, values, notes = variables + words, [*values, *numbers.T], notes + hints
        keys[str(sequences.name)] = sequences.str.upper().factorize(sort=True)[0]
    if not variables:
        advice = "For a column of DNA, set kmers: {column: NAME}"
        raise DataError("file", " ".join(["no column is left to learn from.", *notes, advice]))
    sites = None
    if site:
        site = names.find("partition", site)
        sites = _read_sites(table.text(site), markers[site])
        keys[site] = sites.codes
    is_as_read = len(keys) == len(columns) and table is reader.table
    ranks = reader.ranks if is_as_read else None
    ranks = content_ranks(keys, training) if ranks is None else ranks
    del keys, columns
    dataset = Dataset(
        ranks=ranks,
        extraction=extraction,
        variables=tuple(variables),
        numbers=_stacked(values),
        labels=labels,
        classes=classes,
        sites=sites,
        parts=table.parts,
        source_rows=table.rows,
        notes=(*table.notes, *notes),
    )
    return images.resized(dataset, reading.resize) if reading.resize else dataset


def _stacked(columns: list[Array]) -> Floats:
    """Each column is let go as it is copied, so that a large table is not held twice."""
    numbers = np.empty((len(columns), len(columns[0])))
    for row in numbers[::-1]:
        row[:] = columns.pop()
    return numbers.T


def _notes(found: dict[str, list[str]], columns: ByVariable, labels: Integers) -> list[str]:
    findings = found | {
        _CATEGORIES: [each.name for each in columns if each.categories],
        _GAPS: [v.name for v, x in columns.items() if not v.categories and np.isnan(x).any()],
        _GIVEAWAYS: [v.name for v, x in columns.items() if leaks.gives_label_away(x, labels)],
    }
    advice = dict.fromkeys((IDS, DATES), " To use such a column, list it under `keep`.")
    return [
        f"{what}: {listing(names, 40)}.{advice.get(what, '')}"
        for what, names in findings.items()
        if names
    ]


def _as_integers(
    variable: Variable, codes: Array, training: Integers | slice
) -> tuple[Variable, Array]:
    """The categories that training has, numbered in their sorted order."""
    if not variable.categories:
        return variable, codes
    seen = np.setdiff1d(codes[training], 0)
    names = tuple(variable.categories[code] for code in seen)
    places = np.where(np.isin(codes, seen), seen.searchsorted(codes), np.nan)
    return replace(variable, categories=names, has_indicators=False), places


def _feature_names(
    table: Table, names: ColumnNames, reading: SourceSettings, site: str | None
) -> list[str]:
    """The columns that have no other role."""
    taken: dict[str, str] = {}
    for setting, role, wanted in (
        ("label", "the label", [str(reading.label)]),
        ("partition", "the partition's column", [site]),
        ("kmers", "the sequences' column", [reading.kmers.column] if reading.kmers else []),
        ("drop", "dropped", reading.drop),
        ("columns", "a feature", reading.columns),
        ("keep", "a feature", reading.keep),
    ):
        for name in names.find_all(setting, filter(None, wanted)):
            # One `drop` may serve a study that partitions by that column in some of its runs.
            is_dropped_site = (taken.get(name), role) == ("the partition's column", "dropped")
            if taken.setdefault(name, role) != role and not is_dropped_site:
                raise DataError(setting, f"column {name!r} is already {taken[name]}")
    candidates = dict.fromkeys(names.find_all("columns", reading.columns)) or table.columns
    return [name for name in candidates if taken.get(name, "a feature") == "a feature"]


def _read_sites(text: Text, markers: set[str]) -> Sites:
    codes, names = as_categories(text, {"", *markers})
    if (codes < 0).any():
        raise DataError("partition", f"{describe(text[codes < 0])}, so it has no client")
    return Sites(names=names, codes=codes)
