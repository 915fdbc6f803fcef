"""The manual's examples run, and its generated and linked parts are current."""

import json
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from ruamel.yaml import YAML
from typer.testing import CliRunner

import scenarios
from docs.generate import PAGES as GENERATED
from scenarios.cli import app
from scenarios.schema.learning import LearningSection

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
TUTORIAL = DOCS / "tutorial.md"
PAGES = [ROOT / "README.md", DOCS / "index.md", TUTORIAL, *sorted(DOCS.glob("*/**/*.md"))]
# What keeps the tutorial's commands quick. In full, its search takes minutes.
SMALLER = {
    "run": "--no-figures",
    "sweep": "--jobs 1 --set seeds=2",
    "require": "--jobs 1 --runs 26 --points 2 --set learning.rounds=1 "
    "--set learning.clients=[Delft,Utrecht,Leiden] --set learning.privacy.colluders=1",
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def each_block(language, wanted=bool):
    return [
        pytest.param(text, id=f"{page.relative_to(ROOT)}-{number}")
        for page in PAGES
        for number, text in enumerate(blocks(page, language))
        if wanted(text)
    ]


def keys(text):
    return set(re.findall(r"^(\w+):", text, re.M))


def commands(script):
    lines = script.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("qfedsim ")]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "code", each_block("python", lambda text: text not in blocks(TUTORIAL, "python"))
)
def test_python_examples_run(code):
    exec(code, {"__name__": "example"})


@pytest.mark.parametrize("path", sorted(DOCS.rglob("*.ipynb")), ids=lambda path: path.name)
def test_notebooks_run(path):
    plt.switch_backend("agg")
    names = {"__name__": "notebook"}
    for cell in json.loads(path.read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            assert not cell["outputs"], "`make docs` runs the notebooks, so store no outputs"
            exec("".join(cell["source"]), names)
    plt.close("all")


@pytest.mark.parametrize(
    "text", each_block("yaml", lambda text: keys(text) > {"network"} and "base" not in keys(text))
)
def test_whole_scenarios_pass_the_check(text):
    assert scenarios.check(scenarios.load(YAML(typ="safe").load(text)))["routes"]


@pytest.mark.parametrize(
    "text",
    each_block(
        "yaml",
        lambda text: keys(text) <= set(LearningSection.model_fields) and "plugin" not in text,
    ),
)
def test_parts_of_the_learning_section_load(text):
    for name in re.findall(r"file: ([^\s,}]+)", text):
        path = Path(name) if Path(name).suffix else Path(name, "train-images-idx3-ubyte")
        path.parent.mkdir(exist_ok=True)
        path.touch()
    parts = {f"learning.{key}": part for key, part in YAML(typ="safe").load(text).items()}
    assert scenarios.load("surfnet-a2g", overrides=parts).learning


@pytest.mark.parametrize("script", each_block("sh", commands))
def test_commands_have_the_options_that_the_manual_gives_them(script):
    for name, *arguments in commands(script):
        options = {argument for argument in arguments if argument.startswith("--")}
        known = CliRunner().invoke(app, [name, "--help"])
        assert known.exit_code == 0
        assert options <= set(re.findall(r"--[\w-]+", known.output))


def test_the_tutorial_runs(capsys):
    for text in blocks(TUTORIAL, "yaml"):
        Path(text.splitlines()[0].removeprefix("# ")).write_text(text, "utf-8")
    for code in blocks(TUTORIAL, "python"):
        exec(code, {"__name__": "example"})
    printed = re.findall(r"(\d+) pairs a second, of fidelity (.+)", capsys.readouterr().out)
    [(rate, fidelity), (strict_rate, strict_fidelity)] = [map(float, line) for line in printed]
    assert strict_rate < rate
    assert strict_fidelity > fidelity
    for command in commands("\n".join(blocks(TUTORIAL, "sh"))):
        smaller = SMALLER.get(command[0], "").split()
        for option in {"--runs", "--points", "--set"}.intersection(smaller, command):
            del command[command.index(option) : command.index(option) + 2]
        done = CliRunner().invoke(app, [*command, *smaller], catch_exceptions=False)
        assert done.exit_code == 0, done.output
    assert Path("studies/noise/report.html").exists()
    assert Path("runs/mine/report.html").exists()
    assert Path("studies/needs/requirement.png").exists()


@pytest.mark.parametrize("name", GENERATED)
def test_generated_pages_are_current(name):
    assert (DOCS / "reference" / name).read_text("utf-8") == GENERATED[name](), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in {
                re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings
            }
