"""Fitted preprocessing, stored as JSON, makes the same features of raw samples as training did."""

import json

import numpy as np
import pandas as pd
import pytest

from learning.data.features import Preprocessing
from learning.data.sources.cells import Table
from learning.data.steps import extract
from learning.errors import DataError
from scenarios.reading.tables import Header, read_table
from scenarios.schema.data import DataSection

SIZE = 120
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "patient_id": np.arange(SIZE),
        "dose": RANDOM.normal(size=SIZE),
        "age": np.where(RANDOM.random(SIZE) < 0.1, 999, RANDOM.integers(20, 80, SIZE)),
        "debt": RANDOM.normal(size=SIZE) + 1,
        "shape": RANDOM.choice(["oval", "Round", "missing", "n/a"], SIZE),
        "ward_id": RANDOM.choice([3, 7, 12, -1], SIZE),
        "dna": ["".join(RANDOM.choice(list("ACGT"), 8)) for _ in range(SIZE)],
        "y": np.arange(SIZE) % 2,
    }
)
KEYS = {"label": "y", "missing": {"age": 999}, "negative_is_missing": ["debt", "ward_id"]}


def trained(path, features=None, **keys):
    """The preprocessing as it comes back from JSON, and the features of every sample."""
    section = DataSection.model_validate({"file": path, **keys})
    data = section.build(["a"], features, np.random.default_rng(1))
    stored = json.dumps(json.loads(data.preprocessing.to_json()), allow_nan=False)
    parts = vars(data.clients["a"]).values()
    return Preprocessing.from_json(stored), np.vstack([part.features for part in parts])


def applied(fitted, samples):
    numbers, notes = extract(fitted.extraction, samples)
    return fitted.transform(numbers), notes


def assert_same_rows(found, expected):
    assert sorted(found.tolist()) == sorted(expected.tolist())


@pytest.fixture
def csv(tmp_path):
    def save(table, **options):
        table.to_csv(tmp_path / "t.csv", index=False, **options)
        return tmp_path / "t.csv"

    return save


@pytest.mark.parametrize("features", [None, 3, 60])
@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"category_coding": "integers", "rescale": "raw"},
        {"kmers": {"column": "dna", "k": 2}, "rescale": "min_max"},
        {"kmers": {"column": "dna", "k": 1, "by_position": True}},
    ],
)
def test_a_table_saved_another_way_gives_the_features_of_training(csv, features, keys):
    fitted, expected = trained(csv(TABLE), features, **KEYS, **keys)
    other = TABLE.iloc[::-1, -2:0:-1].rename(columns=str.upper)
    header = Header(fits=lambda row, _: "DOSE" in row, refusal=ValueError)
    table = read_table(csv(other, sep=";", decimal=","), header, 10**6)
    found, notes = applied(fitted, table)
    assert_same_rows(found, expected)
    assert not notes
    np.testing.assert_array_equal(applied(fitted, Table.of(other[5:6]))[0], found[5:6])


@pytest.mark.parametrize(
    ("shape", "keys"),
    [((5,), {}), ((4, 4), {}), ((6, 6, 3), {"resize": 2}), ((48,), {"resize": 2})],
)
def test_arrays_give_the_features_of_training(tmp_path, shape, keys):
    x = np.random.default_rng(1).random((SIZE, *shape)).astype(np.float32)
    if shape == (5,):
        x[:, 1] = np.arange(SIZE)
    np.savez(tmp_path / "a.npz", x=x, y=TABLE["y"])
    fitted, expected = trained(tmp_path / "a.npz", 4, **keys)
    assert_same_rows(applied(fitted, x)[0], expected)
    with pytest.raises(DataError, match="each sample has the shape"):
        applied(fitted, x[:, 1:])


def test_a_worked_row_with_a_gap_and_an_unseen_category(csv):
    table = pd.DataFrame({"x": 2.0, "kind": list("abc") * 10, "y": [0, 1] * 15})
    keys = {"label": "y", "keep": "x", "rescale": "raw", "repeats": "independent"}
    new = pd.DataFrame({"kind": ["B", "z"], "x": [np.nan, 7]})
    found, notes = applied(trained(csv(table), **keys)[0], Table.of(new))
    assert found.tolist() == [[2, 0, 1, 0], [7, 0, 0, 0]]
    assert notes == ["The model does not know 'z' in 'kind', so these get no indicator."]


def test_a_row_of_units_and_an_empty_column_are_named(csv):
    fitted, _ = trained(csv(TABLE[["dose", "shape", "y"]]), label="y")
    _, notes = applied(fitted, Table.of(pd.DataFrame({"dose": ["-", "1"], "shape": ["-", ""]})))
    assert notes == [
        "These rows have no value in any of the model's columns: '1'.",
        "These columns have no value in any row: 'shape'.",
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (TABLE.drop(columns="age"), "lacks the model's columns 'age'; it has 'patient_id'"),
        (TABLE.assign(age="old"), "row 1 of column 'age' holds 'old', where training had numbers"),
        (TABLE.assign(dose="1,250"), "decimals or thousands"),
        (TABLE.assign(dose=np.inf), "infinite"),
        (TABLE.assign(dna="ACGT"), "gives 9 values; training had 13"),
    ],
)
def test_rows_that_do_not_fit_are_refused(csv, rows, message):
    fitted, _ = trained(csv(TABLE), **KEYS, kmers={"column": "dna", "k": 1, "by_position": True})
    with pytest.raises(DataError, match=message):
        applied(fitted, Table.of(rows))
