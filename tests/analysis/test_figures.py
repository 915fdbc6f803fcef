import itertools

import matplotlib
import numpy as np
import pytest
from matplotlib.collections import PolyCollection

import analysis
from analysis.figures.gallery import drawings
from analysis.figures.placement import node_points
from analysis.figures.sheet import Sheet, render
from analysis.figures.style import paper_style
from analysis.figures.timeline import timeline
from analysis.figures.topology import topology
from analysis.figures.traces import flow_traces, upload_traces
from analysis.figures.training import controller_choices, participation, trust_weights
from analysis.runs.outages import outages
from tests.analysis.samples import (
    AWKWARD_NAMES,
    arguments,
    chain,
    star,
    study,
    traffic_run,
    training_run,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True)
def style():
    with paper_style():
        yield


def figures(found):
    return {drawing.name: drawing.draw() for drawing in found}


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def spans(collection):
    return [(min(path.vertices[:, 0]), max(path.vertices[:, 0])) for path in collection.get_paths()]


def test_accuracy_is_drawn_against_each_cost_beside_the_majority_class(tmp_path):
    drawn = figures(drawings(training_run(tmp_path)))
    for cost, step in {"round": 1, "time": 10, "pairs": 100, "bits": 200}.items():
        curve, majority = drawn[f"accuracy_by_{cost}"].axes[0].lines
        assert curve.get_xydata().tolist() == [[step, 0.6], [2 * step, 0.8], [3 * step, 0.95]]
        assert list(majority.get_ydata()) == [0.625, 0.625]


def test_runs_on_different_data_share_no_majority_line(tmp_path):
    runs = [training_run(tmp_path / name) for name in "ab"]
    runs[1].summary["learning"]["majority_accuracy"] = 0.1
    assert legend(next(drawings(runs)).draw()) == ["a", "b"]


def test_the_timeline_ends_a_phase_where_the_work_failed(tmp_path):
    [drawing] = timeline(training_run(tmp_path, ["a"], [0.5, 0.5], lost=[2]))
    axes = drawing.draw().axes[0]
    phases = dict(zip(legend(drawing.draw())[:4], map(spans, axes.collections), strict=False))
    assert phases == {
        "download": [(0, 1), (10, 11)],
        "training": [(1, 5), (11, 15)],
        "queueing": [(5, 7), (15, 16)],
        "upload": [(7, 10)],
    }
    assert axes.lines[0].get_xydata().tolist() == [[16, 1]]


def test_traces_shade_faults_and_name_both_fidelities(tmp_path):
    run = traffic_run(tmp_path, events=[(4, "link_down", "n0 – n1"), (6, "link_up", "n0 – n1")])
    figure = figures(flow_traces(run))["fidelity"]
    figure.draw_without_rendering()
    pairs, teleported = figure.axes[0], figure.axes[0].child_axes[0]
    assert spans(pairs.collections[0]) == [(4, 6)]
    assert (pairs.get_ylabel(), teleported.get_ylabel()) == (
        "Pair fidelity",
        "Teleportation fidelity",
    )
    assert (np.mean(pairs.get_ylim()), np.mean(teleported.get_ylim())) == pytest.approx(
        (0.91, 0.94)
    )


def test_outages_merge_and_leave_out_what_no_route_uses(tmp_path):
    events = [
        (1, "node_down", "n1"),
        (2, "link_down", "n1 – n2"),
        (3, "node_up", "n1"),
        (4, "link_up", "n1 – n2"),
        (5, "node_down", "elsewhere"),
        (7, "resumed", "flow"),
        (6, "blocked", "flow"),
        (8, "node_down", "n0"),
    ]
    assert outages(traffic_run(tmp_path, 3, events), 10) == [(1, 4), (6, 7), (8, 10)]


def test_participation_is_the_share_of_rounds(tmp_path):
    [drawing] = participation(training_run(tmp_path, ["a"], [0.5] * 4, lost=[2]))
    assert list(map(spans, drawing.draw().axes[0].collections)) == [[(0, 0.75)], [(0.75, 1)]]
    assert legend(drawing.draw())[:2] == ["aggregated", "failed"]


@pytest.mark.parametrize("perturbation", [0.1, None])
def test_the_controller_figure_averages_over_clients(tmp_path, perturbation):
    with analysis.RunWriter.create(tmp_path, **arguments()) as writer:
        writer.append("rounds", [{"round": 1}])
        blocks = {"block": [1, 2, 1, 2], "learning_rate": [0.1, 0.4, 0.3, 0.6]}
        rest = {"round": [1] * 4, "perturbation": [perturbation] * 4, "chosen": [True, False] * 2}
        writer.append_columns("blocks", blocks | rest)
        writer.commit()
    [drawing] = controller_choices(analysis.load_run(tmp_path))
    rates = [line.get_ydata()[0] for line in drawing.draw().axes[0].lines]
    assert rates == pytest.approx([0.2, 0.5])


def test_names_stay_text_whatever_the_users_settings(tmp_path):
    run = training_run(tmp_path, AWKWARD_NAMES)
    with matplotlib.rc_context({"text.usetex": True}), paper_style():
        figure = analysis.draw(run, "weights")
        assert render(figure, "png").startswith(b"\x89PNG")
    assert legend(figure) == AWKWARD_NAMES


def test_an_unfinished_run_in_which_everything_failed_is_drawn_and_marked(tmp_path):
    drawn = figures(drawings(training_run(tmp_path, lost=[1, 2, 3], finish=False)))
    for name in ("accuracy_by_round", "timeline", "weights"):
        drawn[name].draw_without_rendering()
        assert drawn[name].legends[0].get_title().get_text() == "Unfinished run"
    assert "no update counted" in legend(drawn["accuracy_by_round"])


def test_a_run_without_a_round_has_only_its_topology(tmp_path):
    run = training_run(tmp_path, accuracies=[], finish=False)
    assert analysis.plot_run(run) == [tmp_path / "figures" / "topology.png"]


def test_a_thousand_clients_become_a_band_and_a_heat_map(tmp_path):
    run = training_run(tmp_path, [f"n{index}" for index in range(1000)])
    latency = figures(upload_traces(run))["upload_latency"]
    assert legend(latency) == ["median of 1,000 clients", "5th to 95th percentile"]
    assert figures(trust_weights(run))["weights"].axes[0].images[0].get_array().shape == (1000, 3)
    assert len(figures(timeline(run))["timeline"].findobj(PolyCollection)) == 4


def test_node_names_never_overlap(tmp_path):
    [drawing] = topology(training_run(tmp_path, [f"A rather long name {n}" for n in range(60)]))
    figure = drawing.draw()
    figure.draw_without_rendering()
    labels = [label for label in figure.axes[0].texts if label.get_visible()]
    boxes = [label.get_window_extent() for label in labels]
    assert labels[0].get_text() == "hub"
    assert len(labels) > 15
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


@pytest.mark.parametrize("network", [star([f"n{n}" for n in range(2000)]), chain(2000), star("ab")])
def test_every_node_gets_a_place_of_its_own(network):
    network["nodes"].append({"name": "alone", "position": [-1, 0]})
    points = np.array(list(node_points(network).values()))
    assert len(np.unique(points, axis=0)) == len(network["nodes"])
    assert np.isfinite(points).all()
    assert np.ptp(points[:, 1]) > 0.1 * np.ptp(points[:, 0])


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_a_figures_file_does_not_depend_on_the_date(tmp_path, monkeypatch, suffix, start):
    run, files = traffic_run(tmp_path), []
    for now in ("0", "1000000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", now)
        files.append(render(next(topology(run)).draw(), suffix))
    assert files[0] == files[1]
    assert files[0].startswith(start)


def test_overlaid_runs_with_one_name_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs = [training_run("x/run"), training_run("y/run", finish=False), traffic_run("_flow")]
    drawn = figures(drawings(runs))
    assert legend(drawn["accuracy_by_round"]) == ["x/run", "y/run (unfinished)", "majority class"]
    assert legend(drawn["rate"]) == ["_flow"]


def test_a_heat_map_puts_each_group_in_its_cell(tmp_path):
    groups = [
        (None, {"learning.a": a, "learning.b": b}, [[a + b], [a + b]])
        for a in (0.8, 0.5)
        for b in (0.125, 0, 0.0625)
    ]
    folder = study(tmp_path / "study", groups)
    drawn = figures(drawings(analysis.compare(folder, ["test_accuracy", "pairs_to_target"])))
    axes = drawn["test_accuracy_map"].axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a=0.5", "a=0.8"]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "0.0625", "0.125"]
    expected = np.array([[0.5, 0.5625, 0.625], [0.8, 0.8625, 0.925]])
    assert np.asarray(axes.images[0].get_array()) == pytest.approx(expected)
    cells = [text.get_text() for text in drawn["pairs_to_target_map"].axes[0].texts]
    assert cells == ["never"] * 5 + ["100"]
    assert len(drawn["accuracy_by_round"].axes) == 3


def test_names_in_any_script_draw_without_warnings(tmp_path):
    training_run(tmp_path / "run", clients=("東京", "北京"))
    assert analysis.plot_run(analysis.load_run(tmp_path / "run"))


def test_an_installed_font_supplies_what_the_usual_one_lacks(monkeypatch):
    def picture(fonts):
        monkeypatch.setattr("analysis.figures.style._EAST_ASIAN_FONTS", fonts)
        with paper_style():
            figure = Sheet().figure
            figure.subplots().text(0.5, 0.5, "\N{HIRAGANA LETTER NO}")
            return render(figure, "png")

    # STIX comes with matplotlib, and has this one kana.
    assert picture(("No Such Font", "STIXGeneral")) != picture(())


def test_a_variant_without_the_varied_setting_is_a_level_line(tmp_path):
    beta = "learning.aggregator.beta"
    groups = [("a2g", {beta: value}, [[0.6], [0.8]]) for value in (0.1, 0.5, 1)]
    folder = study(tmp_path / "study", [*groups, ("fedavg", {}, [[0.5], [0.6]])])
    with paper_style():
        comparison = analysis.compare(folder, ["test_accuracy"])
        figures = {each.name: each.draw() for each in drawings(comparison)}
    level = figures["test_accuracy"].axes[0].lines[1]
    assert level.get_xydata() == pytest.approx(np.array([[x, 0.55] for x in (0.1, 0.5, 1)]))
    ticks = figures["test_accuracy_map"].axes[0].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["0.1", "0.5", "1"]
    assert figures["test_accuracy_map"].axes[0].images[0].get_array()[1].tolist() == [0.55] * 3
    panels = figures["accuracy_by_round"].axes
    assert [panel.get_title("left") for panel in panels] == ["beta=0.1", "beta=0.5", "beta=1"]
    assert [panel.lines[1].get_ydata()[0] for panel in panels] == pytest.approx([0.55] * 3)


def test_a_fidelity_figure_shows_the_classical_limit(tmp_path):
    figure = figures(flow_traces(traffic_run(tmp_path, fidelity=0.4975)))["fidelity"]
    figure.draw_without_rendering()
    pairs, teleported = figure.axes[0], figure.axes[0].child_axes[0]
    [limit] = [line for line in pairs.lines if set(line.get_ydata()) == {1 / 2}]
    assert pairs.get_ylim()[0] < 0.4975 < 1 / 2 < pairs.get_ylim()[1]
    height = pairs.transData.transform((0, limit.get_ydata()[0]))[1]
    assert teleported.transData.transform((0, 2 / 3))[1] == pytest.approx(height)
    assert "pairs 1/2, teleportation 2/3" in pairs.texts[0].get_text()


def test_good_pairs_name_the_limit_without_losing_their_scale(tmp_path):
    axes = figures(upload_traces(training_run(tmp_path)))["upload_fidelity"].axes[0]
    assert axes.get_ylim()[0] > 0.85
    assert "classical limit" in axes.texts[0].get_text()


def test_a_report_leaves_out_constants_and_copies_but_plot_draws_them(tmp_path):
    run = training_run(tmp_path)
    kept = {each.name: each.caption for each in drawings(run, every=False)}
    assert set(kept) == {"topology", "accuracy_by_round", "timeline", "upload_fidelity"}
    assert "same against simulated time, Bell pairs and classical bits" in kept["accuracy_by_round"]
    assert {"beta", "accuracy_by_pairs", "weights"} < set(figures(drawings(run)))
    run.rounds.loc[2, ["end_s", "beta"]] = 90, 0.1
    assert set(figures(drawings(run, every=False))) - set(kept) == {"accuracy_by_time", "beta"}


def test_a_target_in_balanced_accuracy_is_drawn_with_that_curve(tmp_path):
    figure = figures(drawings(training_run(tmp_path, majority_accuracy=0.95)))["accuracy_by_round"]
    assert legend(figure)[-2:] == ["test, balanced", "target in balanced accuracy"]
    assert list(figure.axes[0].lines[-2].get_ydata()) == pytest.approx([0.5, 0.7, 0.85])


def test_settings_with_units_lie_on_a_plainly_named_axis(tmp_path):
    key = "network.node.coherence_time"
    groups = [(None, {key: time}, [[0.5], [0.6]]) for time in ("0.2 s", "50 ms", "100000 us")]
    comparison = analysis.compare(study(tmp_path / "study", groups), ["test_accuracy"])
    axes = figures(drawings(comparison))["test_accuracy"].axes[0]
    assert axes.get_xlabel() == "Coherence time (ms)"
    assert list(axes.lines[0].get_xdata()) == pytest.approx([50, 100, 200])
