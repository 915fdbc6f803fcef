"""Which columns of a table become features and classes, through `learning.data`."""

import numpy as np
import pandas as pd
import pytest

from scenarios.errors import SettingError
from tests.scenarios.reading.plain_table import (
    COUNT,
    PLAIN,
    RANDOM,
    SIZE,
    assert_left_out,
    build,
    features,
)

WITH_REPEATS = 100_000 + COUNT // 3 * 911
AMOUNTS = RANDOM.integers(20_000, 50_000, SIZE)
WEEKS = pd.date_range("2024-01-01", periods=SIZE // 6, freq="7D").repeat(6)


@pytest.mark.parametrize(
    "name",
    [
        *("id", "ID", "PatientID", "patientid", "id_patient", "Subject", "case #", "MRN"),
        *("record_no", "Sample code number", "ID number", "household_id", "index", "Unnamed: 0.1"),
    ],
)
def test_an_id_with_repeats_is_left_out_and_listed(csv, plain, name):
    assert_left_out(build(csv(PLAIN.assign(**{name: WITH_REPEATS}))), plain, "ids", name)


@pytest.mark.parametrize(
    "name", ["Nr.", "#", "Row.names", "OBJECTID", "Patientennummer", "visit_no", "barcode"]
)
def test_an_id_is_known_by_its_name_in_any_order(csv, plain, name):
    table = PLAIN.assign(**{name: WITH_REPEATS}).sample(frac=1, random_state=0)
    assert_left_out(build(csv(table)), plain, "ids", name)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("foo", WITH_REPEATS),
        ("foo", -(COUNT // 6)),
        ("foo", COUNT**2),
        ("foo", [f"P{number // 6:03}" for number in COUNT]),
        ("time", COUNT / 100),
    ],
)
def test_a_column_that_numbers_sorted_samples_is_left_out_under_any_name(csv, plain, name, values):
    assert_left_out(build(csv(PLAIN.assign(**{name: values}))), plain, "ids", name)


def test_a_measurement_stays_though_the_table_is_sorted_by_it_or_it_decides_the_class(csv):
    mixed, shuffled = COUNT % 2, RANDOM.permutation(SIZE)
    for table in [
        PLAIN.assign(income=np.sort(AMOUNTS), y=mixed),
        PLAIN.assign(income=AMOUNTS, y=AMOUNTS > 35_000),
        PLAIN.assign(length=np.sort(AMOUNTS) / 7),
        PLAIN.assign(age=np.sort(20 + shuffled**2 // 600)),
    ]:
        assert features(build(csv(table))).shape[1] == 3


def test_periods_in_parquet_are_left_out(tmp_path, plain):
    months = pd.period_range("2020-01", periods=SIZE // 4, freq="M")[COUNT % 30]
    PLAIN.assign(foo=months).to_parquet(tmp_path / "t.parquet")
    assert_left_out(build(tmp_path / "t.parquet"), plain, "ids", "foo")


def test_a_text_id_with_repeats_is_left_out(csv, plain):
    table = PLAIN.assign(patient_id=[f"P{number // 10}" for number in COUNT])
    assert_left_out(build(csv(table)), plain, "ids", "patient_id")


@pytest.mark.parametrize("index", [COUNT * 7, COUNT % 60, [f"case {n // 9}" for n in COUNT]])
def test_the_index_that_pandas_saves_is_left_out(csv, tmp_path, plain, index):
    table = PLAIN.set_axis(pd.Index(list(index)))
    assert_left_out(build(csv(table, index=True)), plain, "ids", "unnamed column 1")
    table.to_parquet(tmp_path / "t.parquet", index=True)
    assert_left_out(build(tmp_path / "t.parquet"), plain, "ids", "__index_level_0__")
    table.rename_axis("visit").to_parquet(tmp_path / "named.parquet", index=True)
    assert_left_out(build(tmp_path / "named.parquet"), plain, "ids", "visit")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("visit_date", 45_294 + 5 * COUNT),
        ("DOB", 9_000 + 131 * COUNT),
        ("AdmissionDate", 45_294.25 + COUNT // 4),
        ("Datum", 20_240_101 + COUNT % 28),
        ("created_at", 1_700_000_000 + 9_000 * COUNT),
        *[(name, AMOUNTS) for name in ("dateofbirth", "D.O.B.", "ADMITDT", "price_date", "日期")],
        *[("foo", WEEKS.strftime(form)) for form in ("%G-W%V", "%d %b", "%Y%m%dT%H%M", "%Y_%m_%d")],
        ("discharged", 45_294 + 5 * COUNT),
    ],
)
def test_dates_as_numbers_are_left_out_where_the_name_says_so(csv, plain, name, values):
    assert_left_out(build(csv(PLAIN.assign(**{name: values}))), plain, "dates", name)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *[(name, AMOUNTS) for name in ("lipid", "amount_paid", "spend_to_date", "steps_per_day")],
        *[(name, AMOUNTS) for name in ("price_index", "num_patients", "last_update", "income")],
        ("date_of_birth_distinct_emails_4w", COUNT % 40),
        *[(name, AMOUNTS) for name in ("loan", "claim", "exam", "speed", "level_1")],
        *[(name, AMOUNTS) for name in ("reaction_time", "date_diff", "id_score", "Id (mA)")],
        ("loan_num", COUNT % 6),
        ("time", COUNT % 50 * 6),
        ("ID", AMOUNTS / 1000),
    ],
)
def test_a_real_feature_with_a_like_name_stays(csv, name, values):
    assert features(build(csv(PLAIN.assign(**{name: values})))).shape[1] == 3


def test_a_few_ids_are_groups_and_keep_overrules_the_screening(csv):
    path = csv(PLAIN.assign(ward_id=COUNT % 3, id=WITH_REPEATS))
    assert "Read as categories: 'ward_id'." in build(path).notes
    assert features(build(path, keep="id")).shape[1] == 2 + 3 + 1


def test_tickets_are_ids_but_amounts_with_slips_are_refused(csv, plain):
    tickets = [f"PC {n}" if n % 4 == 0 else n for n in 17_000 + 13 * COUNT]
    assert_left_out(build(csv(PLAIN.assign(ticket=tickets))), plain, "ids", "ticket")
    weights = [f"{n} kg" if n % 4 == 0 else n for n in 40 + COUNT]
    with pytest.raises(SettingError, match="row 2 of column 'weight' holds '40 kg' among numbers"):
        build(csv(PLAIN.assign(weight=weights)))


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_stored_number_is_never_parsed_again(csv, tmp_path, name):
    stored, halves = np.resize([1.234, 2, 12.345], SIZE), COUNT % 7 + 0.5
    table = PLAIN.assign(c=stored, d=[str(half).replace(".", ",") for half in halves])
    table = table.drop(columns=["a", "b"])
    (table.to_excel if name.endswith("xlsx") else table.to_parquet)(tmp_path / name, index=False)
    options = {"repeats": "independent"}
    expected = build(csv(table.assign(d=halves)), **options)
    np.testing.assert_array_equal(features(build(tmp_path / name, **options)), features(expected))


@pytest.mark.parametrize(
    "twin",
    [
        "(very high)",
        "very high_",
        "b'very high'",
        "very high。",
        "very high.",
        "Very-High",
        "'very high'",
        "very hígh",
        "veryhigh",
    ],
)
def test_near_twins_among_the_labels_are_refused_until_classes_decides(csv, twin):
    path = csv(PLAIN.assign(y=["low"] * 60 + ["very high"] * 40 + [twin] * 20))
    with pytest.raises(SettingError, match=r"\(20 samples\).*may be one class"):
        build(path)
    assert build(path, classes=["low", "very high"]).class_counts == (60, 60)
    assert build(path, classes=["low", "very high", twin]).class_counts == (60, 40, 20)


@pytest.mark.parametrize(
    "classes", [["A+", "A-"], ["<=50K", ">50K"], ["1.5", "15"], ["-1", "1"], ["(1, 2]", "[1, 2)"]]
)
def test_labels_that_differ_in_a_sign_are_two_classes(csv, classes):
    assert len(build(csv(PLAIN.assign(y=np.resize(classes, SIZE)))).classes) == 2


def test_a_partition_by_column_keeps_the_test_samples_of_a_random_one(csv):
    path = csv(PLAIN.assign(site=np.resize(["a", "b", "c"], SIZE)))
    by_site = {"kind": "column", "column": "site"}
    digests = {
        build(path, clients, **keys).test_digest
        for clients, keys in [
            ("a", {}),
            ("ab", {"drop": "site", "partition": "dirichlet"}),
            ("abc", {"partition": by_site}),
            ("ab", {"drop": "site", "partition": by_site}),
        ]
    }
    assert len(digests) == 1
    assert build(path, test_fraction=0.3).test_digest not in digests


def test_chosen_columns_with_integer_codes_and_complete_samples(csv):
    shape = np.resize(["round", "oval", "irregular", "oval", "NA"], SIZE)
    path = csv(PLAIN.assign(shape=shape))
    keys = {"columns": ["a", "shape"], "category_coding": "integers", "rescale": "min_max"}
    data = build(path, incomplete="drop", **keys)
    assert data.class_counts == (48, 48)
    codes, counts = np.unique(features(data)[:, 1], return_counts=True)
    assert codes.tolist() == [0, 0.5, 1]
    assert counts.argmax() == 1  # Oval, the commonest, sorts between the others.
    assert build(path, **keys).class_counts == (60, 60)


def test_features_come_in_the_order_of_columns_or_else_of_the_file(csv):
    path = csv(pd.DataFrame({"z": PLAIN["a"], "sex": np.resize(list("FFM"), SIZE), **PLAIN}))
    in_file, chosen = build(path), build(path, columns=["b", "sex", "z"])
    assert in_file.inputs == ("z", "sex = F", "a", "b")
    np.testing.assert_array_equal(features(in_file)[:, 0], features(in_file)[:, 2])
    assert len(set(features(in_file)[:, 1])) == 2
    assert chosen.inputs == ("b", "sex = F", "z")
    stored = build(path, columns=["b", "a"], rescale="raw")
    assert set(features(stored)[:, 0]) <= set(PLAIN["b"].astype(np.float32))


@pytest.mark.parametrize("keys", [{"keep": "pad"}, {"columns": ["a", "b", "pad"]}])
@pytest.mark.parametrize(("rescale", "value"), [("raw", 7), ("three_sigma", 0.5), ("min_max", 0)])
def test_a_constant_column_stays_if_it_is_named(csv, keys, rescale, value):
    data = build(csv(PLAIN.assign(pad=7)), rescale=rescale, **keys)
    assert set(features(data)[:, 2]) == {value}


def test_categories_beyond_the_commonest_are_named(csv):
    towns = [f"{'abcdefgh'[n % 8]}{'stuvwxyz'[n // 8 % 8]}" for n in range(5 * SIZE)]
    data = build(csv(pd.concat([PLAIN] * 5).assign(town=towns)))
    assert "Only the 50 commonest categories are told apart in 'town'." in data.notes


def patients(visits, is_sorted, seed):
    """A shuffled table of 80 patients, whose numbers rise with their class if `is_sorted`."""
    generator = np.random.default_rng(seed)
    classes = np.arange(80) // 40 if is_sorted else generator.integers(2, size=80)
    rows = generator.permutation(np.repeat(np.arange(80), visits))
    numbers = np.sort(generator.choice(10**6, 80, replace=False))
    return pd.DataFrame(
        {"a": generator.normal(size=len(rows)), "foo": numbers[rows], "y": classes[rows]}
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("visits", "is_sorted"), [(3, True), (3, False), (1 + np.arange(80) % 5, False)]
)
def test_an_id_with_repeats_is_left_out_of_a_shuffled_table(csv, visits, is_sorted, seed):
    table = patients(visits, is_sorted, seed)
    expected = features(build(csv(table.drop(columns="foo"))))
    assert_left_out(build(csv(table)), expected, "ids", "foo")


@pytest.mark.parametrize(("count", "visits"), [(80, 2 + np.arange(80) % 5), (30, 6)])
def test_a_hashed_id_with_repeats_is_left_out_of_a_shuffled_table(csv, count, visits):
    table = patients(visits, False, 0)
    table = table[table["foo"].isin(table["foo"].unique()[:count])]
    expected = features(build(csv(table.drop(columns="foo"))))
    hashed = table["foo"].map(lambda number: f"x{number:x}")
    assert_left_out(build(csv(table.assign(foo=hashed))), expected, "ids", "foo")


def test_an_id_whose_class_changes_between_visits_is_named(csv):
    table = patients(1 + np.arange(80) % 5, False, 0).assign(y=lambda t: t["a"] > 0)
    assert any("repeat as ids do" in note and "'foo'" in note for note in build(csv(table)).notes)


@pytest.mark.parametrize("seed", range(5))
def test_measurements_in_whole_numbers_are_no_ids_even_if_rows_repeat(csv, seed):
    generator = np.random.default_rng(seed)
    age, pay = generator.integers(18, 90, 300), 500 * generator.integers(40, 200, 300)
    table = pd.DataFrame({"age": age, "pay": pay, "n": generator.integers(10**5, size=300)})
    data = build(csv(pd.concat([table.assign(y=age > 50)] * 2)))
    assert data.inputs == ("age", "pay", "n")
    assert not any("ids" in note for note in data.notes)
