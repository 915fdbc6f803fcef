"""Reading a table's columns as numbers or as categories, or leaving them out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.dataset import Variable, content_ranks, training_rows
from learning.data.names import MISSING, ColumnNames, as_categories
from learning.data.reading import SourceSettings
from learning.data.sources import leaks, screening
from learning.data.sources.cells import Table, Text, describe
from learning.data.steps import Array
from learning.errors import DataError

IDS = "Left out as ids or free text"
DATES = "Left out as dates"
CONSTANT = "Left out as empty or constant"
SUSPECTS = "These columns repeat as ids do, so consider `drop`, or `keep` if they are measurements"

ByVariable = dict[Variable, Array]
"""Numbers, with NaN where one is missing, or codes of categories, with 0 there."""
_Outcome = tuple[Variable, Array] | str
"""One of those, or the reason to leave it out."""


class ColumnReader:
    """It judges columns by the training rows. Those that the user names are never left out."""

    def __init__(self, table: Table, labels: Integers, reading: SourceSettings) -> None:
        names = ColumnNames(table.columns)
        self.table, self.training = table, training_rows(table.parts)
        self.labels = labels[self.training]
        self.trusted = {*names.find_all("keep", reading.keep)}
        self.trusted.update(names.find_all("columns", reading.columns))
        if reading.resize:  # A pixel keeps its place even if it is always black.
            others = set(table.columns).difference(table.index)
            self.trusted.update(name for name in others if not screening.may_be_id(name))
        self.categorical = names.find_all("categories", reading.categories)
        self.unsigned = names.find_all("negative_is_missing", reading.negative_is_missing)
        self.findings: dict[str, list[str]] = defaultdict(list)
        """The columns that were left out or look doubtful, by the reason."""
        self.ranks: Integers | None = None
        """The `content_ranks` of the columns that were read, if screening has needed them."""

    def read(self, features: Sequence[str], markers: Mapping[str, set[str]]) -> ByVariable:
        columns = {}
        for name in features:
            variable = Variable(
                name,
                is_required=name in self.trusted,
                markers=tuple(sorted(markers[name])),
                is_unsigned=name in self.unsigned,
            )
            if isinstance(outcome := self._column(variable), str):
                self.findings[outcome].append(name)
            else:
                columns[outcome[0]] = outcome[1]
        self._take_out_repeated_ids(columns)
        return columns

    def _column(self, variable: Variable) -> _Outcome:
        if (name := variable.name) in self.categorical:
            return self._categories(variable)
        numbers, words = self.table.numbers(name, variable.markers)
        if words.empty:
            return self._numbers(variable, numbers)
        if variable.is_unsigned:
            raise DataError("negative_is_missing", f"column {name!r} does not hold numbers")
        return self._why_not_words(name, numbers, words) or self._categories(variable)

    def _numbers(self, variable: Variable, numbers: Floats) -> _Outcome:
        if variable.is_unsigned:
            numbers[numbers < 0] = np.nan
        if (name := variable.name) not in self.trusted:
            judged = numbers[self.training]
            values = judged[~np.isnan(judged)]
            if not len(values) or values.min() == values.max():
                return CONSTANT
            if screening.are_date_numbers(name, values):
                return DATES
            if name in self.table.index or screening.are_id_numbers(name, judged, self.labels):
                return IDS
            if screening.are_group_numbers(name, values):
                return _coded(variable, *as_categories(numbers, MISSING))
        if (huge := np.abs(numbers) > 1e100).any():
            raise DataError(
                "file",
                f"{describe(self.table.text(name)[huge])}, which is too large to use; "
                "correct it, or list it under `missing`",
            )
        return variable, numbers

    def _why_not_words(self, name: str, numbers: Floats, words: Text) -> str | None:
        """The reason to leave out a column with words in it, if there is one."""
        values = np.unique(numbers[~np.isnan(numbers)])
        if name not in self.trusted:
            if screening.are_dates(words) or screening.are_date_numbers(name, values):
                return DATES
            distinct = words.nunique() + len(values)
            if name in self.table.index or screening.is_called_id(name, distinct, len(numbers)):
                return IDS
        if len(values) > leaks.MOST_CODES and not screening.are_serial_codes(
            values, words, len(numbers)
        ):
            raise DataError(
                "file",
                f"{describe(words)} among numbers; correct it, list it under `missing`, "
                "or list the column under `categories` or `drop`",
            )
        return None

    def _categories(self, variable: Variable) -> _Outcome:
        text, missing = self.table.text(variable.name), {*MISSING, *variable.markers}
        is_screened = not variable.is_required and variable.name not in self.categorical
        judged = text.iloc[self.training]
        counts = judged.value_counts(sort=False)
        present = counts[~counts.index.str.lower().isin(missing)]
        if is_screened and screening.is_free_text(len(present), present.sum(), len(judged)):
            return IDS
        codes, names = as_categories(text, missing)
        own = codes[self.training]
        if not names or (not variable.is_required and np.ptp(own) == 0):
            return CONSTANT
        is_suspect = is_screened and screening.may_name_cases(names, own)
        if is_suspect and leaks.gives_label_away(own, self.labels):
            return IDS
        return _coded(replace(variable, holds_text=True), codes, names)

    def _take_out_repeated_ids(self, columns: ByVariable) -> None:
        """Those number cases that have several samples, which only the whole table can show."""
        ids, training = self.findings[IDS], self.training
        plain = (each for each in columns if not (each.categories or each.is_required))
        if not (whole := [each for each in plain if leaks.are_whole(columns[each][:100])]):
            return
        # In a table whose rows are pasted twice, every column repeats evenly.
        ranks = self.ranks = content_ranks({v.name: x for v, x in columns.items()}, training)
        distinct = np.unique(ranks[training], return_index=True)[1]
        some = distinct[:: len(distinct) // leaks.SCREENED_ROWS + 1]
        for variable in whole:
            values = columns[variable][training]
            if leaks.groups_samples(values[some], self.labels[some]):
                ids.append(variable.name)
                self.ranks = None
                del columns[variable]
            elif leaks.may_number_cases(values[distinct]):
                self.findings[SUSPECTS].append(variable.name)


def _coded(variable: Variable, codes: Integers, names: Sequence[str]) -> _Outcome:
    coded = replace(variable, categories=("missing", *names), has_indicators=True)
    return coded, (codes + 1).astype(np.int32)
