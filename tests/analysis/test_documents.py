import csv
import html
import json
import os
import re
import shutil
import subprocess

import pytest

import analysis
from analysis.documents.latex import escape
from tests.analysis.samples import AWKWARD_NAMES, study, training_run

# Chromium's headless window has a least width, so the page goes in a frame of the width to test.
PROBE = """<iframe src="report.html" style="width: WIDTHpx; border: 0"></iframe><script>
onload = () => {
  const page = frames[0].document, root = page.documentElement;
  document.body.textContent = JSON.stringify({
    overflow: root.scrollWidth - root.clientWidth,
    pictures: [...page.images].map(image => image.naturalWidth),
    columns: new Set([...page.querySelectorAll("#figures img")].map(image => image.x)).size,
    cells: [...page.querySelectorAll("td")].map(cell => cell.textContent),
    scripts: page.scripts.length,
    deadLinks: [...page.querySelectorAll("nav a")].filter(a => !page.querySelector(a.hash)).length,
  });
};
</script>"""


@pytest.fixture(scope="module")
def run_report(tmp_path_factory):
    run = training_run(tmp_path_factory.mktemp("run"), AWKWARD_NAMES)
    return analysis.write_report(run.folder)


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    groups = [(name, {}, [[0.9], [0.8 - at / 10], "<b>"]) for at, name in enumerate(AWKWARD_NAMES)]
    folder = study(tmp_path_factory.mktemp("study") / "study", groups)
    return folder, analysis.compare(folder, ["test_accuracy"])


@pytest.fixture(scope="module")
def study_report(comparison):
    return analysis.write_report(comparison[0], comparison=comparison[1])


def seen_in_browser(report, width, profile):
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    probe = report.with_name("probe.html")
    probe.write_text(PROBE.replace("WIDTH", str(width)))
    command = [
        chromium,
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        f"--user-data-dir={profile}",
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        "--dump-dom",
        probe.as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120)
    return json.loads(html.unescape(re.search("<body>(.*)</body>", page.stdout, re.DOTALL)[1]))


@pytest.mark.parametrize(
    ("report", "width", "columns"),
    [("run_report", 1300, 2), ("run_report", 360, 1), ("study_report", 360, 1)],
)
def test_the_report_fits_a_browser_and_names_stay_text(request, tmp_path, report, width, columns):
    seen = seen_in_browser(request.getfixturevalue(report), width, tmp_path)
    assert (seen["overflow"], seen["scripts"], seen["deadLinks"]) == (0, 0, 0)
    assert seen["columns"] == columns
    assert len(seen["pictures"]) >= 3
    assert all(seen["pictures"])
    assert set(AWKWARD_NAMES) <= set(seen["cells"])


def test_the_report_needs_no_other_file(run_report, study_report):
    for report in (run_report, study_report):
        page = report.read_text(encoding="utf-8")
        assert set(re.findall('(?:src|href)="(#|[^:"]*)', page)) == {"#", "data"}
        assert "<b>" not in page
    assert "5 of the planned runs failed" in page


def test_the_report_says_that_a_run_is_unfinished(tmp_path):
    training_run(tmp_path, accuracies=[], finish=False)
    assert "This run is unfinished" in analysis.write_report(tmp_path).read_text(encoding="utf-8")


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_exported_cells_are_never_formulas(tmp_path):
    names = ["=1+1", "+x", "-x", "@x", "\t=x", 'a,"b"\nü']
    run = training_run(tmp_path / "run", names, [-1 / 3])
    paths = analysis.export_tables(run, tmp_path / "out")
    assert [path.name for path in paths] == ["rounds.csv", "clients.csv"]
    rows = read_csv(paths[1])
    assert [row["client"] for row in rows] == [f"'{name}" for name in names[:-1]] + names[-1:]
    assert (rows[0]["round"], rows[0]["reason"]) == ("1", "")
    assert float(rows[0]["test_accuracy"]) == -1 / 3


def test_a_saved_comparison_keeps_names_as_text(comparison, tmp_path):
    analysis.save_comparison(comparison[1], tmp_path, formats=())
    row = read_csv(tmp_path / "comparison.csv")[3]
    assert (row["group"], row["failed"], float(row["value"])) == ("'=1+1", "1", pytest.approx(0.7))
    assert len(read_csv(tmp_path / "runs.csv")) == 15
    latex = (tmp_path / "comparison.tex").read_text(encoding="utf-8")
    assert "{[}red]Zürich \\& 100\\% & 2 & " in latex


def test_latex_reads_no_command_in_a_name():
    assert escape("\\input{a_b}\n^~#$") == (
        r"\textbackslash{}input\{a\_b\} \textasciicircum{}\textasciitilde{}\#\$"
    )
    assert escape("β=1, ω") == r"$\beta$=1, $\omega$"
    assert escape("-0.5 [-1, run-2]") == "$-$0.5 {[}$-$1, run-2]"


def test_a_notebook_shows_tables_and_figures_with_names_as_text(comparison):
    shown = comparison[1]._repr_html_()
    assert "<h3>Test accuracy</h3>" in shown
    assert '<img src="data:image/png;base64,' in shown
    assert "&lt;script&gt;" in shown
    assert "<script>" not in shown
    assert "<html" not in shown


def test_the_report_lists_the_classes_and_says_how_the_target_is_measured(tmp_path):
    counts = {"fine": 1900, "fraud": 100}
    training_run(tmp_path, majority_accuracy=0.95, class_counts=counts)
    page = analysis.write_report(tmp_path).read_text(encoding="utf-8")
    assert "'fine' (1,900), 'fraud' (100)" in html.unescape(page)
    assert "The target is measured in balanced accuracy" in page
    # Accuracy ends at 0.95, and balanced accuracy at 0.85.
    assert "Never stayed at balanced accuracy 0.9" in page
