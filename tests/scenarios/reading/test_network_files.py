"""What a topology's file, a trace or a scenario states is used, or else named."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import scenarios
from scenarios.network_notes import network_notes

GML = 'graph [ node [ id 0 label "a" ] node [ id 1 label "b" ] edge [ source 0 target 1 {} ] {} ]'
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="k" for="edge" attr.name="length_m" attr.type="{}"/>
<graph edgedefault="undirected"><node id="a"/><node id="b"/>
<edge source="a" target="b"><data key="k">{}</data></edge></graph></graphml>"""
SCENARIO = """network:
  topology: {kind: star, leaves: 3, length: 5 km}
learning:
  server: hub
  clients: all
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "scenario.yaml").write_text(text, encoding="utf-8")
        return scenarios.load(tmp_path / "scenario.yaml")

    return load


@pytest.fixture
def build(tmp_path, load):
    def build(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        traffic = "traffic: {duration: 1 s, flows: [{from: a, to: b}]}"
        scenario = load(f"network: {{topology: {{file: {name}}}}}\n{traffic}")
        network = scenario.network.build(1)
        return network, " ".join(network_notes(network, [], 1.0))

    return build


def sequence_file(memory=(), template=(), **more):
    return json.dumps(
        {
            "templates": {"t": {"MemoryArray": dict(memory), **dict(template)}},
            "nodes": [{"name": name, "type": "QuantumRouter", "template": "t"} for name in "ab"],
            "qconnections": [{"node1": "a", "node2": "b", "distance": 1000, "attenuation": 2e-4}],
            **more,
        }
    )


@pytest.mark.parametrize("spelling", ["1e-04", "1E-4", "+10e-5", "1.e-4", ".1e-3", '"1e-4"'])
def test_exponents_in_gml(build, spelling):
    network, _ = build("n.gml", GML.format(f"length_km 5e+1 success_probability {spelling}", ""))
    link = network.link("a", "b")
    assert (link.length_m, link.success_probability) == (50_000, 1e-4)


@pytest.mark.parametrize("spelling", ["1.5D-3", "1,5", "1_500", "0x10", "1.2.3"])
def test_no_other_word_in_gml_is_cut_down_to_a_number(build, spelling):
    with pytest.raises(scenarios.InputError, match=f"'{spelling}'; expected a finite number"):
        build("n.gml", GML.format(f"length_km {spelling}", ""))


@pytest.mark.parametrize("kind", ["int", "long", "double", "string"])
def test_exponents_in_graphml(build, kind):
    network, _ = build("n.graphml", GRAPHML.format(kind, " 25e2 "))
    assert network.link("a", "b").length_m == 2500


def test_parallel_links_loops_and_unused_fields_are_named(build):
    others = "edge [ source 1 target 0 length_km 5 ] edge [ source 1 target 1 length_km 1 ]"
    network, notes = build("n.gml", GML.format("length_km 7 efficiency 0.1 loss 3", others))
    assert (network.link("a", "b").length_m, network.link("a", "b").efficiency > 0.1) == (5e3, True)
    assert "only the shortest is used, or else the first: [a, b] (1 left out)" in notes
    assert "Loops from a node to itself are not used: b" in notes
    assert "the links' loss" in notes


def test_any_hardware_key_is_used_also_with_its_unit_in_the_name(build):
    header = "from,to,km,Attenuation (dB/km),attempt_time_us,bsmSuccess,efficiency"
    link = build("n.csv", f"{header}\na,b,1,0.35,250,0.4,80%\n")[0].link("a", "b")
    assert (link.attenuation_db_per_km, link.attempt_time_s) == (0.35, 250e-6)
    assert (link.bsm_success, link.efficiency) == (0.4, 0.8)


@pytest.mark.parametrize(
    "rows",
    [
        'a,b,2.5\nb,c,"1,250.5"',
        "a;b;2,5\nb;c;1.250,5",
        "a;b;2,5\nb;c;1 250,5 km",
        "b;c;1'250.5\na;b;1",
    ],
)
def test_grouped_thousands_in_an_edge_list(build, rows):
    network, _ = build("n.csv", rows[1].join(["source", "target", "length_km"]) + f"\n{rows}\n")
    assert network.link("b", "c").length_m == 1_250_500


def test_a_comment_is_no_header_though_it_names_the_columns(build):
    text = "# Each row goes from one node to the next\nfrom to km\na b 2\n"
    network, notes = build("n.txt", text)
    assert network.link("a", "b").length_m == 2000
    assert "titles or comments: the rows '1'" in notes


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.txt", "?SNDlib native format; type: network\nNODES (\n  A ( 4.3 52.0 )\n)\n"),
        ("n.txt", "NODES (\n)\n# id ( <source> <target> ) cost\nL1 ( A B ) 1\n"),
        ("n.xml", '<network xmlns="http://sndlib.zib.de/network"></network>'),
    ],
)
def test_sndlib_s_own_formats_are_named_with_the_next_step(build, name, text):
    with pytest.raises(scenarios.InputError, match=r"SNDlib's .*topohub: sndlib/"):
        build(name, text)


@pytest.mark.parametrize(
    "classical",
    [
        {"cconnections": [{"node1": "a", "node2": "b", "distance": 100_000}]},
        {"cchannels": [{"source": "b", "destination": "a", "distance": 100_000, "delay": 0}]},
    ],
)
def test_a_classical_channel_s_distance_sets_the_delay(build, classical):
    link = build("n.json", sequence_file(**classical))[0].link("a", "b")
    assert link.classical_delay_s == pytest.approx(100_000 / 2e8)


@pytest.mark.parametrize(
    ("length_m", "classical_m", "formalism", "rounds", "delays"),
    [
        # The gaps between photons in SeQUeNCe 1.3.1: their counts, and their lengths in delays.
        (1_000, 100_000, "ket_vector", (4800, 2862), (3.505, 2.505)),
        (50_000, 50_000, "ket_vector", (4186, 1084), (4, 3)),
        (50_000, 50_000, "bell_diagonal", (299, 0), (4, 3)),
    ],
)
def test_an_attempt_takes_as_long_as_in_sequence(
    build, length_m, classical_m, formalism, rounds, delays
):
    ends = {"node1": "a", "node2": "b"}
    text = sequence_file(
        formalism=formalism,
        qconnections=[{**ends, "distance": length_m, "attenuation": 2e-4}],
        cconnections=[{**ends, "distance": classical_m}],
    )
    link, second = build("n.json", text)[0].link("a", "b"), rounds[1] / rounds[0]
    error = delays[1] * (second * (1 - second) / rounds[0]) ** 0.5
    assert link.attempt_time_s / link.classical_delay_s == pytest.approx(
        delays[0] + second * delays[1], abs=4 * error + 1e-9
    )


@pytest.mark.parametrize(("stated", "delay_s"), [({}, 5e-6), ({"distance": 0}, 0)])
def test_a_classical_channel_is_one_kilometre_long_unless_it_says_otherwise(build, stated, delay_s):
    ends = {"node1": "a", "node2": "b"}
    text = sequence_file(
        qconnections=[{**ends, "distance": 40_000, "attenuation": 2e-4}],
        cconnections=[ends | stated],
    )
    assert build("n.json", text)[0].link("a", "b").delay_s == pytest.approx(delay_s)


def test_a_quantum_channel_s_frequency_is_ignored_as_in_sequence_and_named(build):
    fibre = {"node1": "a", "node2": "b", "distance": 1000, "attenuation": 2e-4, "frequency": 10}
    network, notes = build("n.json", sequence_file(qconnections=[fibre]))
    assert network.link("a", "b").attempt_s == pytest.approx(4 * 5e-6)
    assert "Not used from the topology's file: qconnections.frequency" in notes


def test_unequal_halves_of_a_sequence_link_are_named(build):
    config = {
        "templates": {n: {"MemoryArray": {"fidelity": f}} for n, f in (("a", 0.9), ("b", 0.8))},
        "nodes": [{"name": "m", "type": "BSMNode"}, *({"name": n, "template": n} for n in "ab")],
        "qchannels": [
            {"source": name, "destination": "m", "distance": length_m, "attenuation": 2e-4}
            for name, length_m in (("a", 1000), ("b", 3000))
        ],
        "cchannels": [
            {"source": "a", "destination": "b", "delay": 1e6},
            {"source": "b", "destination": "a", "delay": 3e6},
        ],
    }
    notes = build("n.json", json.dumps(config))[1]
    for phrase in ("moved to the middle", "the lower one is used", "their mean is used"):
        assert phrase in notes


@pytest.mark.parametrize("domain", ['for="all"', ""])
def test_a_graphml_default_for_all_elements_reaches_links_and_nodes(build, domain):
    keys = "".join(
        f'<key id="{name}" {domain} attr.name="{name}" attr.type="{kind}">'
        f"<default>{value}</default></key>"
        for name, kind, value in (("fidelity", "double", 0.8), ("memories", "int", 3))
    )
    text = GRAPHML.format("double", 10).replace("<graph ", f"{keys}<graph ")
    network, _ = build(
        "n.graphml", text.replace('"b"/>', '"b"><data key="memories">5</data></node>')
    )
    assert network.link("a", "b").paulis[0] == pytest.approx(0.8)
    assert [node.memories for node in network.nodes.values()] == [3, 5]


def test_links_that_join_the_parts_of_a_random_graph_are_named(load):
    scenario = load(
        "network: {topology: {kind: geometric, nodes: 4, side: 9 km, radius: 1 m}}\n"
        "traffic: {duration: 1 s, flows: [{from: n0, to: n1}]}"
    )
    assert "fell into 4 parts" in " ".join(network_notes(scenario.network.build(1), [], 1.0))


def test_a_memory_s_frequency_bounds_its_own_attempts(build):
    link = build("n.json", sequence_file({"frequency": 2000}))[0].link("a", "b")
    assert (link.attempt_time_s, link.source_frequency_hz) == (1 / 2000, None)


@pytest.mark.parametrize(
    ("errors", "times_s"),
    [(None, (1.5, None)), ([0, 0, 1], (None, 1)), ([0.25, 0.25, 0.5], (2, 4))],
)
def test_single_heralded_memories_decay_as_in_sequence(build, errors, times_s):
    # Pauli errors come at the rate 1/T. Z shrinks at 2(x + y)/T, and X and Y at 2(x + z)/T.
    memory = {"coherence_time": 2, "decoherence_errors": errors}
    node = build("n.json", sequence_file(memory, {"encoding_type": "single_heralded"}))[0].nodes[
        "a"
    ]
    assert (node.coherence_time_s, node.dephasing_time_s) == times_s


def test_what_cannot_be_used_of_a_sequence_file_is_named(build):
    memory = {"coherence_time": 2, "cutoff_ratio": 0.5}
    station = {"SingleAtomBSM": {"detectors": [{"dark_count": 100}]}}
    notes = build("n.json", sequence_file(memory, station, stop_time=1e12))[1]
    assert "coherence_time of 2 s is not used" in notes
    assert "MemoryArray.cutoff_ratio, SingleAtomBSM.detectors.dark_count, stop_time." in notes


def read_trace(folder, content, drifting="depolarizing", **keys):
    (folder / "trace.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    link = {"drift": {drifting: {"kind": "trace", "file": str(folder / "trace.csv"), **keys}}}
    network = {"topology": {"kind": "chain", "nodes": 2, "length": "1 km"}, "link": link}
    traffic = {"duration": "1 s", "flows": [{"from": "n0", "to": "n1"}]}
    section = scenarios.load({"network": network, "traffic": traffic}).network.link.drift
    return getattr(section, drifting).build()


@pytest.mark.parametrize(
    "text",
    [
        "time_s,value\n0,0.1\n1000,0.3\n",
        "\ufeffTime (s); Value\r\n0; 0.1\r\n;\r\n1000; 0.3\r\n",
        "time_s\tvalue\n0\t1.000E-01\n1.000E+03\t3.000E-01\n",
        "time_s;value\n0;0,1\n1.000;0,3\n",
        "time_s,value\n0 s,0.1\n1000000ms,0.3\n",
        "time_s,value\n[s],[-]\n0,0.1\n1000,0.3\n",
        "time_s,value\nseconds,%\n0,10\n1000,30%\n",
        'time_s,value\n0,10%\n"1,000.0",30 %\n',
        "# time_s value\n0.0e+00  1.0e-01\n1.0e+03  3.0e-01\n",
        'Lab 2, Monday\n\nnote\tvalue\ttime_s\n"a\tb"\t3e-1\t1000\n\t.1\t0',
    ],
)
def test_a_trace_reads_alike_however_it_was_saved(tmp_path, text):
    trace = read_trace(tmp_path, text)
    assert (list(trace.times_s), list(trace.points)) == ([0, 1000], [0.1, 0.3])


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("t,p\n0,1\n1,1\n", "no header with the columns 'time_s' and 'value'"),
        (
            "time_s;value\n0;1\n1.500;2\n",
            "row 3 of column 'time_s' holds '1.500', where the mark may",
        ),
        ("time_s,value\n1700000000,0.1\n1700000060,0.2\n", "from the start of the run"),
        ("time_s,value\n0,0,1\n1,0,2\n", "row 2 has 3 cells"),
        ("time_s,value\n0,0.1\n1,nan\n", "row 3 of column 'value' holds 'nan'"),
        ("time_s,value\n0,0.1\n0,0.2\n", "row 3: the time 0 appears twice"),
        ("time_s,value\ns,kg\n0,3\n1,4\n", "column 'value' is in 'kg'"),
        ("time_s,value\n0 km,3\n1 km,4\n", "column 'time_s' is in 'km'"),
        ("time_s,value\n0,0.1\n", "at least two rows"),
        ("time_s,value\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_trace_is_refused_with_the_cause(tmp_path, content, complaint):
    with pytest.raises(ValueError, match=complaint):
        read_trace(tmp_path, content)


@pytest.mark.parametrize(
    ("text", "drifting", "columns"),
    [
        ("time_s;value\nms;ms\n0;100\n1000 s;300\n", "flight_time", ("time_s", "value")),
        ("Time (ms),Delay [ms]\n0,100\n1e6,300\n", "flight_time", ("time_ms", "delay_ms")),
        ("t,fibre_db_per_m\n0,1e-4\n1000,3e-4\n", "attenuation", ("t", "fibre_db_per_m")),
        ("time_utc,p_s\n0,0.1\n1000,0.3\n", "efficiency", ("time_utc", "p_s")),
        ("t,Error (%)\n0,10\n1000,30%\n", "depolarizing", ("t", "error")),
    ],
)
def test_a_trace_s_header_may_give_its_units(tmp_path, text, drifting, columns):
    trace = read_trace(tmp_path, text, drifting, time_column=columns[0], column=columns[1])
    assert [*trace.times_s, *trace.points] == pytest.approx([0, 1000, 0.1, 0.3])


@pytest.mark.parametrize(
    ("text", "drifting", "complaint"),
    [
        ("time_s,value\ns,dB\n0,3\n1,4\n", "flight_time", "'dB', but here it must give a time"),
        ("time_s,delay (dB)\n0,3\n1,4\n", "flight_time", "'dB', but here it must give a time"),
        ("time_s,value\n0,3%\n1,4%\n", "flight_time", "'%', but here it must give a time"),
        ("time_s,loss_db\n0,3\n1,4\n", "attenuation", "'db', .* an attenuation; .* dB/km"),
        ("time_s,value\n0,3 ms\n1,4 ms\n", "fidelity", "'ms', but here it must give a plain"),
    ],
)
def test_a_trace_in_the_unit_of_another_quantity_is_refused(tmp_path, text, drifting, complaint):
    column = text.splitlines()[0].split(",")[1]
    with pytest.raises(ValueError, match=complaint):
        read_trace(tmp_path, text, drifting, column=column)


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
    st.booleans(),
)
def test_a_formatted_number_reads_back(tmp_path_factory, hundredths, marks, is_quoted):
    spelt = f"{hundredths / 100:,.2f}".translate(str.maketrans(",.", marks))
    text = f'time_s,value\n0,"{spelt}"\n1,0' if is_quoted else f"time_s;value\n0;{spelt}\n1;0"
    assert read_trace(tmp_path_factory.getbasetemp(), text).points[0] == hundredths / 100


def test_a_whole_number_may_have_an_exponent(load):
    learning = load(SCENARIO + "  rounds: 1e2\n  stop: {pairs: 2.0e5}\n").learning
    assert (learning.rounds, learning.stop.pairs, type(learning.rounds)) == (100, 200_000, int)
    with pytest.raises(scenarios.InputError, match=r"rounds = 2\.5: should be a valid integer"):
        load(SCENARIO + "  rounds: 2.5\n")


@pytest.mark.parametrize(
    "line",
    [
        "  rounds:\u00a05",
        "  rounds\u00a0: 5",
        "\u00a0\u00a0rounds: 5",
        "  rounds: 5\u00a0",
        "  stop: {pairs:\u00a05}",
        "  stop: {pairs: 5,\u00a0time: 1 s}",
        "  trainer:\u202f\n    kind: spsa",
    ],
)
def test_a_no_break_space_is_named_with_its_line(load, line):
    with pytest.raises(scenarios.InputError, match=r"yaml:6: .*no-break space \(U\+"):
        load(f"{SCENARIO}{line}\n  target_accuracy: 0.5\n")


def test_a_no_break_space_before_a_unit_or_in_a_comment_is_harmless(load):
    text = SCENARIO.replace("5 km}", "5\u00a0km}  # note:\u00a0far")
    assert load(text).network.topology.length == 5000
