"""Columns that would flatter a model: ids and dates, known by their names and their form."""

import re
from collections.abc import Sequence

import numpy as np

from learning.arrays import Floats, Integers
from learning.data.features import MOST_CATEGORIES
from learning.data.sources.cells import Text
from learning.data.sources.leaks import (
    MOST_CODES,
    are_whole,
    counts_sorted_samples,
    is_counter,
    repeats_evenly,
)

# Names are matched in lower case, with one space between words.
_CASES = (
    "(patient|subject|subj|usubj|participant|person|respondent|individual|student|employee|user"
    "|customer|client|member|passenger|case|record|row|sample|specimen|obs|observation|serial"
    "|proband|paciente|donor)"
)
_THINGS = (
    f"({_CASES}|pat|pt|cust|emp|hh|household|account|rec|line|entry|instance|item|image|file|scan"
    "|study|exam|encounter|transaction|order|invoice|ticket|application|loan|policy|claim|chart"
    "|accession|ref|reference|visit|object|product|movie|animal|nhs|patienten|kunden|fall)"
)
_NUMBER = "(no|nr|nbr|num|number|nummer|numero|#|n°)"
_ID = re.compile(
    rf"((.* )?{_CASES} ?)?(id|identifier|identifiant|uid|uuid|guid|mrn)"
    rf"( ?{_NUMBER})?( ?\d+)?|id ?{_CASES}"
)
_ID_IF_VARIED = re.compile(
    rf"(.* )?(id|uid|uuid|guid|identifier|mrn)( .*)?|{_CASES}|(no|nr|n°|#) {_CASES}|id{_THINGS}"
    rf"|(.* )?{_THINGS} ?(id|{_NUMBER}|code( {_NUMBER})?|index|idx|key|name)( \d+)?"
    rf"|(s|sl|sr|lfd) {_NUMBER}|[efgoprst]id|ids|ident|ssn|seqn|pk|(orig\w* |old )?(index|idx)"
    r"|unnamed( \d+)+( level \d+)?|level 0|index level \d+|index col(umn)?|row ?names?"
    r"|no|nr|n°|#|barcode|编号|номер"
)
_ID_IF_MOSTLY_DISTINCT = re.compile(rf"{_NUMBER}|key|code")

_DATE_NAME = re.compile(
    r"(.* )?(\w*(?<!up)(?<!vali)(?<!candi)(?<!man)(?<!se)dates?|\w*datum|fecha|dob|dod|datetime"
    r"|\w*time ?stamp|birthday|dateof\w+|d o b|dated|日期|дата)\d*( .*)?"
)
_AMOUNT_NAME = re.compile(
    r"\b(to date|per|since|until|days|diff|difference|duration|elapsed)\b"
    r"|\b(amount|price|balance|cost|income|salary|count|total|score)\b(?! date$)"
    r"|\b(reaction|response|survival|run|running|wait|waiting|travel|processing|execution) time"
    r"|^id (m|u|n) ?a$"
)
"""Measurements, though a word in their name may be that of an id or a date."""
_MAYBE_DATE_NAME = re.compile(
    r"(.* )?(time|day|dt|ts|at|on|when|born|birth|start|end|visit|admission|discharge|due|expiry"
    r"|deadline|seen|created|updated|modified|admitted|discharged|enrolled|registered|diagnosed"
    r"|recorded|collected|joined|hired|started|ended|opened|closed|issued|received|died"
    r"|onset|surgery|login|epoch|week|month|period|tag|jour|data|\w+dtc?)"
)
_CALENDARS = (
    (18_264, 55_000),  # A spreadsheet's days, from 1950 to 2050.
    (19_000_101, 21_001_231),  # 20240131.
    *((3e8 * scale, 2.6e9 * scale) for scale in (1, 1e3, 1e6, 1e9)),  # Unix time, s to ns.
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d\d?(st|nd|rd|th)?"
_DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?"
    r"(\d{4}-?w\d\d(-?\d)?|\d{8}t\d{4,6}z?"
    r"|\d{4}[-/._] ?\d\d?[-/._] ?\d\d?\.?|\d\d?[-/.] ?\d\d?[-/.] ?\d{2,4}"
    rf"|(19|20)\d\d[-/][01]\d|[01]?\d/(19|20)\d\d|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?|\d{{4}}年.*月.*"
    rf"|{_DAY}[-/. ]*{_MONTH}([-/., ]*\d{{2,4}})?|{_DAY}\.? [^\W\d]+\.? \d{{4}}"
    rf"|{_MONTH}[-. ]+({_DAY}[, ]+)?\d{{2,4}})([T,: ]+\d\d?:.*)?",
    re.IGNORECASE,
)


def is_called_id(name: str, distinct: int, rows: int) -> bool:
    """Whether a column with this name and so many different values names samples or people."""
    words = _words(name)
    if _is_amount(words):
        return False
    return bool(
        (distinct > 2 and _ID.fullmatch(words))
        or (distinct > MOST_CODES and _ID_IF_VARIED.fullmatch(words))
        or (distinct > max(rows / 3, MOST_CODES) and _ID_IF_MOSTLY_DISTINCT.fullmatch(words))
    )


def may_be_id(name: str) -> bool:
    """Whether a column with this name would be an id if its values all differed."""
    return is_called_id(name, MOST_CODES + 1, 0)


def are_id_numbers(name: str, column: Floats, labels: Integers) -> bool:
    """Whole numbers that count the rows or are called an id, or a clock in a sorted table."""
    values, words = column[~np.isnan(column)], _words(name)
    if not are_whole(values):
        is_clock = any(each.fullmatch(words) for each in (_ID, _DATE_NAME, _MAYBE_DATE_NAME))
        return is_clock and counts_sorted_samples(column, labels)
    return (
        is_counter(values, len(column))
        or (may_be_id(name) and is_called_id(name, len(np.unique(values)), len(values)))
        or counts_sorted_samples(column, labels)
    )


def may_name_cases(names: Sequence[str], codes: Integers) -> bool:
    """Whether categories are too many or too even for kinds, or are numbered like P001."""
    are_numbered = len({re.sub(r"\d+", "0", name) for name in names}) == 1
    most = MOST_CODES if are_numbered else MOST_CATEGORIES
    return len(names) > most or repeats_evenly(codes.astype(np.float64))


def are_group_numbers(name: str, values: Floats) -> bool:
    """A few ids, as under `ward_id`. They name groups, and their order means nothing."""
    words = _words(name)
    return "id" in words.split() and not _is_amount(words) and are_whole(values)


def are_serial_codes(values: Floats, words: Text, rows: int) -> bool:
    """Whole numbers beside many codes such as "PC 17599", and so no amounts with slips in them."""
    codes = words[words.str.fullmatch(r"[A-Za-z].*\d[A-Za-z]?")]
    are_common = codes.nunique() >= 3 and len(codes) >= max(0.8 * len(words), 0.02 * rows)
    return are_common and are_whole(values)


def is_free_text(distinct: int, present: int, rows: int) -> bool:
    """Text that differs in every row, or in most rows of a long table."""
    return distinct == present > min(rows - 1, 2) or distinct > max(present / 2, MOST_CATEGORIES)


def are_dates(words: Text) -> bool:
    """As categories, these would make the result depend on how a spreadsheet spelt them."""
    some = words.iloc[:: len(words) // 1000 + 1]
    return 2 * sum(bool(_DATE.fullmatch(word[:100])) for word in some) > len(some)


def are_date_numbers(name: str, values: Floats) -> bool:
    """Dates as counts of days or seconds: the name says so, and the numbers are of that size."""
    words = _words(name)
    if not len(values) or _is_amount(words):
        return False
    if _DATE_NAME.fullmatch(words):
        return bool(np.median(np.abs(values)) > 3000)  # Years and counts are smaller.
    return bool(_MAYBE_DATE_NAME.fullmatch(words)) and any(
        first <= values.min() and values.max() <= last for first, last in _CALENDARS
    )


def _is_amount(words: str) -> bool:
    return bool(_AMOUNT_NAME.search(words)) and not words.endswith(" id")


def _words(name: str) -> str:
    """`PatientID` and `patient_id` as "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=ID)(?=[A-Z][a-z])", " ", name[:200])
    return " ".join(re.findall(r"[^\W_]+°?|#", spaced.lower()))
