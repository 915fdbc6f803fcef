import json
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.units import ATTENUATION, TIME
from netsim.topology import TopologyError, missing_lengths_message, save_graph
from netsim.topology.files import MAX_FILE_BYTES
from netsim.topology.graph import great_circle_m, links_without_length
from scenarios.schema.topology import File
from tests.netsim.topology.samples import DEGREE_M, EDGE_LIST, FILES, GRAPHML

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def read_file(path, **options):
    return File(file=path, **options).build(seed=1)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")

    def read(name, text=None, **options):
        (folder / name).write_bytes((FILES[name] if text is None else text).encode())
        return read_file(folder / name, **options)

    return read


def lengths(graph):
    return {tuple(sorted((a, b))): length_m for a, b, length_m in graph.edges(data="length_m")}


def one_link(**attributes):
    link = {"source": "a", "target": "b", **attributes}
    return json.dumps({"nodes": [{"id": "a"}, {"id": "b"}], "edges": [link]})


@pytest.mark.parametrize("name", ["net.gml", "net.graphml", "net.json"])
def test_parallel_edges_repeated_labels_and_missing_coordinates(read, name):
    graph = read(name)
    assert list(graph) == ["NO", "Twin#1", "Twin#2", "Nowhere", "Alone"]
    assert graph.nodes["Twin#2"]["label"] == "Twin"
    assert lengths(graph) == {
        ("NO", "Twin#1"): pytest.approx(DEGREE_M),
        ("Twin#1", "Twin#2"): 0,
        ("Nowhere", "Twin#2"): None,
    }
    message = missing_lengths_message(graph, links_without_length(graph))
    assert all(part in message for part in ("[Twin#2, Nowhere]", "network.links", "default_length"))


def test_great_circles():
    assert great_circle_m((179.5, 0), (-179.5, 0)) == pytest.approx(DEGREE_M)
    assert great_circle_m((0, 60), (180, 60)) == pytest.approx(60 * DEGREE_M)


@pytest.mark.parametrize(
    ("attributes", "options"),
    [
        ({"length_km": 2}, {}),
        ({"Distance (m)": 2000}, {}),
        ({"lengthKm": 2}, {}),
        ({"length": "2 km"}, {}),
        ({"dist": 2}, {"length_unit": "km"}),
        ({"weight": 2000, "length": 1}, {"length_field": "weight", "length_unit": "m"}),
    ],
)
def test_ways_to_state_a_length(read, attributes, options):
    assert lengths(read("a.json", one_link(**attributes), **options)) == {("a", "b"): 2000}


@pytest.mark.parametrize(
    ("attributes", "options", "cause"),
    [
        ({"length": 2}, {}, "add length_unit: km"),
        ({"length_mi": 2}, {}, "no unit that is known"),
        ({"length_km": 2}, {"length_unit": "m"}, "called length_km"),
        ({"length": 2, "dist": 3}, {}, "choose one with length_field"),
        ({"weight": 2}, {"length_unit": "km"}, "name the field with length_field"),
        ({"weight": 2}, {"length_field": "cost"}, "they have .'weight'"),
        ({"length_km": math.nan}, {}, "expected a finite number"),
        ({"length_km": math.inf}, {}, "expected a finite number"),
        ({"length_km": 1e308}, {}, "expected a finite length"),
        ({"length_km": True}, {}, "expected a finite number"),
        ({"length_km": -1}, {}, "0 or more"),
        ({"target": "c"}, {}, "'c', which is not among the nodes"),
    ],
)
def test_a_length_or_unit_is_never_guessed(read, attributes, options, cause):
    with pytest.raises(TopologyError, match=cause):
        read("a.json", one_link(**attributes), **options)


def test_weights_and_drawn_positions_give_no_length(read):
    nodes = [{"id": "a", "pos": [0, 0]}, {"id": "b", "x": 3, "y": 4}]
    links = [{"source": "a", "target": "b", "weight": 5}]
    graph = read("a.json", json.dumps({"nodes": nodes, "links": links}))
    assert lengths(graph) == {("a", "b"): None}
    assert graph.nodes["b"]["position"] == (3, 4)
    assert "weight" in missing_lengths_message(graph, [("a", "b")])


def test_a_stated_length_beats_coordinates_and_the_shortest_fibre_is_kept(read):
    table = (
        "from,to,km,from_lat,from_lon,to_lat,to_lon\n"
        "a,b,150,0,0,1,0\nb,a,120,,,,\na,b,130,,,,\nb,c,,1,0,3,0\n"
    )
    assert lengths(read("a.csv", table)) == pytest.approx(
        {("a", "b"): 120e3, ("b", "c"): 2 * DEGREE_M}
    )


@pytest.mark.parametrize(
    "table",
    [
        EDGE_LIST,
        "\ufeffSource;Target;Length (km)\r\nDelft;Den Haag;12,5\r\n;;\r\nDen Haag;NO;1250\r\n",
        "Our fibres, 2024\n\nFROM\tTO\tlength_m\t\nDelft\tDen Haag\t12500\t\nNO\tDen Haag\t1.25e6",
        'node1, node2, length\n Delft , "Den  Haag", "12,5 km"\nDen Haag, NO, 1250 KM\n',
        "source;target;km\nDelft;Den Haag;12,500\nDen Haag;NO;1250,0\n",
    ],
)
def test_tables_as_spreadsheets_save_them(read, table):
    expected = {("Delft", "Den Haag"): 12_500, ("Den Haag", "NO"): 1_250_000}
    assert lengths(read("a.csv", table)) == expected


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("a,b,12\n", "no header"),
        ("source;target;km\na;b;1.250\n", "row 2.*decimals or thousands"),
        ('source,target,km\na,b,"1,250"\n', "row 2.*decimals or thousands"),
        ("source\ttarget\tkm\na\tb\t1.250\n", "row 2.*decimals or thousands"),
        ("source,target,km\na,#N/A,1\n", "row 2 has no target"),
        ("source,target,km\na,b,12,5\n", "row 2 has 4 cells"),
        ("source,target,km\na,b,1\nTotal,,1\n", "row 3 has no target"),
        ("source,target,km\na,b,1\nB,c,1\n", "'B' and 'b' look like the same node"),
        ("source,target,km,km\na,b,1,2\n", "share a name"),
        ("source,target,km\na,b,1\nsource,target,km\n", "row 3 repeats the header"),
        ("source,target,km\na,\x1b[31mb,1\n", "printable"),
        ("from,to,from_lat,from_lon\na,b,1,1\na,c,2,1\n", "row 3: 'a' has lat 2.0, but 1"),
        ("from,to,from_lat,from_lon\na,b,100,1\n", "expected degrees"),
        ("source,target,km\n", "no rows"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_cause(read, table, cause):
    with pytest.raises(TopologyError, match=cause):
        read("a.csv", table)


def test_an_accent_typed_in_two_ways_is_one_node(read):
    assert len(read("a.csv", "from,to,km\nZ\u00fcrich,a,1\nZu\u0308rich,b,1\n")) == 3


def test_nodes_numbered_in_floats_have_whole_numbers_for_names(read):
    assert list(read("a.csv", "from,to,km\n1.0,2,1\n2.0E+00,1E+01,1\n")) == ["1", "2", "10"]
    assert list(read("a.csv", "from,to,km\n1.0,1.1,1\n")) == ["1.0", "1.1"]


def test_columns_of_hardware_become_settings(read):
    graph = read("a.csv", "from;to;km;Fidelity;attenuation;owner\na;b;1;0,9;0,3 dB/km;us\n")
    assert graph.edges["a", "b"]["settings"] == {"fidelity": 0.9, "attenuation": "0.3 dB/km"}


def test_sequence_connections(read):
    graph = read("connections.json")
    link = graph.edges["east", "west"]
    assert link["length_m"] == 2000
    assert ATTENUATION.parse(link["settings"]["attenuation"]) == 0.01
    assert TIME.parse(link["settings"]["classical_delay"]) == 250e-6
    # A request of 250 µs, a round of 630 µs, and a second round in 59.6% of the attempts.
    assert TIME.parse(link["settings"]["attempt_time"]) == pytest.approx(1255e-6, rel=1e-3)
    assert graph.nodes["west"]["settings"] == {"memories": 4}


def test_sequence_channels_and_their_station_make_one_link(read):
    graph = read("channels.json")
    assert lengths(graph) == {("east", "west"): 4000}
    link = graph.edges["east", "west"]["settings"]
    assert ATTENUATION.parse(link["attenuation"]) * 4 == pytest.approx(0.4 + 0.6)
    assert link["efficiency"] == pytest.approx(0.5 * 0.8)
    assert link["fidelity"] == 0.9
    assert graph.nodes["east"]["settings"] == {"gate_fidelity": 0.99, "coherence_time": "1.5 s"}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.graphml", '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><a>&c;</a>', "entities"),
        ("a.graphml", GRAPHML.replace("</graph>", "</graph><graph ></graph>"), "several graphs"),
        ("a.graphml", GRAPHML[:400], "not valid GraphML"),
        ("a.graphml", GRAPHML.replace(">60<", ">NaN<"), "latitude of 'NO' is nan"),
        ("a.json", "[" * 200_000, "nested too deeply"),
        ("a.gml", "graph [ edge [" + " a [" * 200_000, "nested too deeply"),
        ("a.gml", "graph [" + " a 1" * 1000 + " ]", "found no link"),
        ("a.graphml", "<a>" * 1_500_001, "1,500,001 XML tags"),
        ("a.gml", "graph [" + " node [ ]" * 20_001, "20,001 nodes"),
        ("a.json", json.dumps({"nodes": [{}] * 20_001}), "20,001 nodes"),
        ("a.json", json.dumps({"nodes": [{"id": 1}, {"id": "1"}]}), "2 nodes are called '1'"),
        ("a.xlsx", "", "ends in one of"),
    ],
    ids=lambda value: value[:20],
)
def test_limits_and_broken_files(read, name, text, cause):
    with pytest.raises(TopologyError, match=f"{name}: .*{cause}"):
        read(name, text)


def test_a_large_or_binary_file_is_refused(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(EDGE_LIST.encode("utf-16"))
    with pytest.raises(TopologyError, match="save it as UTF-8"):
        read_file(path)
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(TopologyError, match="past the limit"):
        read_file(path)


def assert_sound_or_refused(read, name, text):
    try:
        graph = read(name, text)
    except TopologyError:
        return
    assert all(isinstance(node, str) and node for node in graph)
    assert nx.number_of_selfloops(graph) == 0
    assert all(length is None or 0 <= length < math.inf for length in lengths(graph).values())


SCRAPS = ["", "[", "]", '"', "<", ",", "\n", "-", "NaN", "INF", "1e999", "null", "id 0", "[ a 1 ]"]


@seeded
@given(name=st.sampled_from(sorted(FILES)), data=st.data())
def test_a_damaged_file_gives_a_sound_graph_or_a_refusal(read, name, data):
    text = FILES[name]
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 12))
    scrap = data.draw(st.sampled_from(SCRAPS) | st.text(max_size=4))
    assert_sound_or_refused(read, name, text[:start] + scrap + text[end:])


@seeded
@given(name=st.sampled_from([name for name in FILES if name.endswith("json")]), data=st.data())
def test_any_json_value_in_any_place_gives_a_sound_graph_or_a_refusal(read, name, data):
    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    document = json.loads(FILES[name])
    parent, key = data.draw(st.sampled_from(list(places(document))))
    scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
    parent[key] = data.draw(scalars | st.lists(scalars, max_size=2) | st.just({}))
    assert_sound_or_refused(read, name, json.dumps(document))


@settings(seeded, max_examples=40)
@given(
    st.dictionaries(
        st.sets(st.sampled_from(["NO", "7", "Zürich", "a & b", "x,y"]), min_size=2, max_size=2).map(
            lambda ends: tuple(sorted(ends))
        ),
        st.floats(0, 1e7),
        min_size=1,
    )
)
def test_what_networkx_writes_is_read_back(read, expected):
    graph = nx.Graph([(*ends, {"length_m": length}) for ends, length in expected.items()])
    written = {
        "a.gml": "\n".join(nx.generate_gml(graph)),
        "a.graphml": "\n".join(nx.generate_graphml(graph)),
        "a.json": json.dumps(nx.node_link_data(graph, edges="edges")),
        "a.csv": nx.to_pandas_edgelist(graph).to_csv(),
    }
    for name, text in written.items():
        assert lengths(read(name, text)) == expected


def test_a_saved_graph_reads_back_with_its_keys_as_names(tmp_path):
    graph = nx.MultiGraph()
    graph.add_node((np.int64(0), 1), name="corner", memories=np.int32(4), pos=np.array([1.0, 2]))
    graph.add_edge((0, 1), 7, length_km=np.float32(2.5), fidelity=0.9, owner=object())
    graph.add_edge(7, (0, 1), length_km=3)
    found = read_file(save_graph(graph, tmp_path))
    assert dict(found.nodes) == {
        "(0, 1)": {"position": (1, 2), "settings": {"memories": 4}},
        "7": {},
    }
    assert found.edges["(0, 1)", "7"] == {"length_m": 2500, "settings": {"fidelity": 0.9}}
    assert nx.utils.edges_equal(
        read_file(save_graph(found, tmp_path)).edges(data=True), found.edges(data=True)
    )


@pytest.mark.parametrize(
    ("name", "nodes", "links", "without_coordinates", "parts"),
    [
        ("Surfnet.graphml", 50, 68, 0, 1),
        ("Surfnet.gml", 50, 68, 0, 1),
        ("Geant2012.graphml", 40, 61, 3, 1),
        ("Garr200212.gml", 27, 28, 5, 1),
        ("DeutscheTelekom.graphml", 39, 62, 0, 4),
        ("Nsfcnet.gml", 10, 10, 10, 2),
        ("sequence-starlight.json", 9, 10, 9, 1),
        ("sequence-generated-ring5.json", 5, 5, 5, 1),
    ],
)
def test_real_files(shared, name, nodes, links, without_coordinates, parts):
    graph = read_file(shared / "topologies" / name)
    assert (len(graph), graph.number_of_edges()) == (nodes, links)
    assert nodes - len(nx.get_node_attributes(graph, "position")) == without_coordinates
    assert nx.number_connected_components(graph) == parts
    if name.startswith("Surfnet"):
        assert graph.size("length_m") == pytest.approx(2_147e3, abs=500)
