import contextlib

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import scenarios
from analysis.units import ATTENUATION, FREQUENCY, LENGTH, TIME
from scenarios import InputError
from scenarios.loading import examples
from scenarios.reading import Document, parse_setting
from scenarios.schema.json_schema import json_schema

SCENARIOS = [name for name, path in examples().items() if "\nbase:" not in path.read_text()]
seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def refusal(path, text=None, **overrides):
    if text is not None:
        path.write_text(text)
    with pytest.raises(InputError) as caught:
        scenarios.check(scenarios.load(path, **overrides))
    return str(caught.value)


@pytest.mark.parametrize(
    ("dimension", "text", "value"),
    [
        (TIME, "250 us", 0.00025),
        (TIME, "250µs", 0.00025),
        (TIME, "1.5 H", 5400),
        (TIME, 0, 0),
        (LENGTH, "2e1 KM", 20_000),
        (FREQUENCY, "2 MHz", 2e6),
        (ATTENUATION, "0.0002 dB/m", 0.2),
    ],
)
def test_quantities(dimension, text, value):
    assert dimension.parse(text) == value


@pytest.mark.parametrize(
    ("dimension", "text"),
    [
        *((TIME, bad) for bad in (5, "5", "5 km", "nan s", "inf s", "1e999 s", "1,5 s", False)),
        (TIME, "5 Ms"),
        (FREQUENCY, "5 mHz"),
    ],
)
def test_bad_quantities_are_refused(dimension, text):
    with pytest.raises(ValueError, match=dimension.name):
        dimension.parse(text)


@seeded
@given(st.sampled_from([TIME, LENGTH, FREQUENCY, ATTENUATION]), st.floats(0, 1e300))
def test_a_quantity_is_written_without_loss(dimension, value):
    assert dimension.parse(dimension.format(value)) == value


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("rounds: 3", "rounds: true", ":8: learning.rounds = true: should be a valid integer"),
        ("rounds: 3", "round: 3", ":8: learning.round = 3: unknown key. Did you mean 'rounds'?"),
        ("rounds: 3", "depolarizing: 0.1", ":8: learning.depolarizing = 0.1: unknown key"),
        ("0.12", "1.2", ":3: network.link.depolarizing = 1.2: should be less than or equal to 1"),
        ("0.12", ".nan", ":3: network.link.depolarizing = NaN"),
        ("1 ms", "1 km", ':3: network.link.attempt_time = "1 km": expected a time with its unit'),
        ("n2, n3", "n2, n7", ":7: learning.clients.2 = \"n7\": there is no node 'n7'"),
        ("n2, n3", "n2, hub", ':7: learning.clients.2 = "hub": is the server as well'),
        ("  server: hub\n", "", ":5: learning.server: is required"),
        ("update, copies: 2", "bits, bits: 99", ":11: learning.uplink.bits = 99: should be less"),
        ("update, copies: 2", "bits, bits: 9, x: 1", ":11: learning.uplink.x = 1: unknown key"),
        ("update", "morse", ":11: learning.uplink.encoding = \"morse\": should be one of 'update'"),
        ("lanes: 1", "rounds: 4", ":9: learning.rounds is given twice, on lines 8 and 9"),
        ("lanes: 1", "aggregator: {beta: 0}", ":9: learning.aggregator.beta = 0: with anchor"),
        ("lanes: 1", "aggregator: {beta: x}", "should be a valid number, or 'auto'"),
        (
            "lanes: 1",
            "stop: {pairs: 5}",
            ":9: learning.stop.pairs = 5: the first round alone needs 96",
        ),
        ("lanes: 1", "sites: {n9: {}}", ":9: learning.sites.n9: is not one of the clients"),
        ("  lanes", "\tlanes", ":9: a tab character"),
    ],
)
def test_an_error_gives_the_file_line_key_and_value(star_file, old, new, expected):
    message = refusal(star_file, star_file.read_text().replace(old, new))
    assert message.startswith(str(star_file))
    assert expected in message


def test_exponents_are_numbers_and_norway_is_a_name(star_file):
    star_file.write_text(star_file.read_text().replace("0.12", "1e-3").replace("hub", "NO"))
    scenario = scenarios.load(star_file)
    assert (scenario.network.link.depolarizing, scenario.learning.server) == (0.001, "NO")
    assert parse_setting("a.b=1e-3") == ("a.b", 0.001)
    assert parse_setting("a.b=NO") == ("a.b", "NO")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "is empty"),
        ("- 1", "should be a mapping"),
        ("a: " + "[" * 10_000, "nested more than 30"),
        ("a: &a [*a]", "nested more than 30"),
        (
            "a0: &a0 x\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12)),
            "more than 200,000 values",
        ),
        ("#" * 2_100_000, "larger than 2 MB"),
        ("seed: !!python/object/apply:os.getcwd []", "not valid YAML"),
    ],
    ids=lambda value: value[:20],
)
def test_files_beyond_the_limits_are_refused(star_file, text, expected):
    assert expected in refusal(star_file, text)


def test_too_many_values_are_refused_before_the_slow_parser_sees_them(star_file):
    unclosed = "a: [" + "1," * 200_001
    assert "more than 200,000 values" in refusal(star_file, unclosed)


def test_a_file_saved_on_windows_reads_the_same(star_file):
    clean = scenarios.load(star_file).resolved()
    star_file.write_text(star_file.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert scenarios.load(star_file).resolved() == clean


def test_a_bad_override_is_blamed_on_the_command_line(star_file):
    assert refusal(star_file, overrides={"learning.rounds": 0}).startswith("overrides: learning.r")


def test_changing_a_kind_drops_only_the_files_keys_of_the_old_one(star_file):
    change = {"learning.uplink.encoding": "classical"}
    assert scenarios.load(star_file, overrides=change).learning.uplink.encoding == "classical"
    assert "unknown key" in refusal(star_file, overrides={**change, "learning.uplink.copies": 4})


def test_paths_start_at_the_file_or_for_overrides_at_the_working_folder(star_file, monkeypatch):
    (elsewhere := star_file.parent / "elsewhere").mkdir()
    for folder in (star_file.parent, elsewhere):
        (folder / "rows.csv").write_text("x,y\n")
    star_file.write_text(star_file.read_text() + "  data: {file: rows.csv, label: y}\n")
    monkeypatch.chdir(elsewhere)
    assert scenarios.load(star_file).learning.data.file.parent == star_file.parent
    changed = scenarios.load(star_file, overrides={"learning.data.file": "rows.csv"})
    assert changed.learning.data.file.parent == elsewhere


def load_shipped(name, folder):
    """With a stand-in for the images that users bring. Loading does not open it."""
    (folder / "images.npz").touch()
    own = {"learning.data.file": folder / "images.npz"} if name == "fashion-mnist" else {}
    return scenarios.load(name, overrides=own)


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_resolved_scenario_loads_as_itself(name, tmp_path):
    scenario = load_shipped(name, tmp_path)
    (tmp_path / "again.yaml").write_text(scenario.to_yaml())
    assert scenarios.load(tmp_path / "again.yaml").to_yaml() == scenario.to_yaml()


def dotted_keys(data, prefix=""):
    for key, value in data.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from dotted_keys(value, f"{prefix}{key}.")


scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(max_size=8),
    st.sampled_from(["0 s", "1e300 s", "-1 km", "1e-300 s", "n1", "auto", "ramp", "all"]),
)
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["kind", "file", "to", "n1"]), inner, max_size=2)
    ),
    max_leaves=4,
)


@settings(seeded, max_examples=200)
@given(data=st.data(), value=values)
def test_any_value_under_any_key_is_accepted_or_refused_in_words(star_file, data, value):
    key = data.draw(st.sampled_from(list(dotted_keys(scenarios.load(star_file).resolved()))))
    try:
        report = scenarios.check(scenarios.load(star_file, overrides={key: value}))
    except InputError as error:
        report = {"refusal": str(error)}
    assert "topology" in report or report["refusal"].startswith(("overrides", str(star_file)))


@settings(seeded, max_examples=300)
@given(
    start=st.integers(0, 300),
    cut=st.integers(0, 9),
    text=st.text("&*!%|>?:-[]{},'\"#\n a1\0", max_size=6),
)
def test_any_damage_to_the_text_raises_nothing_but_an_input_error(star_file, start, cut, text):
    clean, damaged = star_file.read_text(), star_file.with_name("damaged.yaml")
    damaged.write_text(clean[:start] + text + clean[start + cut :])
    with contextlib.suppress(InputError):
        assert scenarios.load(damaged).learning is not None


def test_editors_accept_the_shipped_scenarios_and_refuse_a_misspelt_key(tmp_path):
    validator = jsonschema.Draft202012Validator(json_schema())
    for name in SCENARIOS:
        validator.validate(Document.read(examples()[name]).data)
        validator.validate(load_shipped(name, tmp_path).resolved())
    short = Document.read(examples()["few-pairs"]).data
    short["learning"] |= {"aggregator": "fedavg", "model": {"feature_map": "zz"}}
    validator.validate(short)
    assert not validator.is_valid({**short, "sed": 1})
