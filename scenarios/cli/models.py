"""The commands that use a run's trained model: `export`, `predict` and `evaluate`."""

import json
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import analysis
import scenarios
from analysis.documents.numbers import number_text
from analysis.documents.run_tables import positive_text
from analysis.documents.spreadsheets import write_csv
from analysis.documents.text_tables import TextTable
from scenarios.cli.options import JsonOption, RunArgument
from scenarios.cli.terminal import messages, print_json, show
from scenarios.errors import InputError

ClientOption = Annotated[
    str | None, Option(help="Take this client's own model, in place of the global one.")
]


def export(
    folder: RunArgument,
    out: Annotated[
        Path | None,
        Option(file_okay=False, help="The folder to write. By default, the run's export/."),
    ] = None,
    model: Annotated[bool, Option(help="Write the trained model too.")] = True,
    client: ClientOption = None,
) -> None:
    """Write a run's tables as CSV, and its last model with a script that predicts by it."""
    run = analysis.load_run(folder)
    if not run.finished:
        messages.print("note: the run is unfinished; this is what it stored")
    target = out or folder / "export"
    if not (tables := analysis.export_tables(run, target)):
        raise InputError(f"{folder} has nothing to export: none of its tables has a row")
    show(*map(str, tables))
    if model and run.scenario.get("learning"):
        try:
            show(*map(str, scenarios.export(run, target, client=client)))
        except InputError as error:
            advice = "Only the tables were written; --no-model asks for no more"
            raise InputError(f"{error}. {advice}") from error


def predict(
    run: RunArgument,
    file: Annotated[
        Path, Argument(metavar="FILE", help="Raw samples, in a format that training takes.")
    ],
    out: Annotated[Path, Option(dir_okay=False, help="The CSV file to write.")] = Path(
        "predictions.csv"
    ),
    client: ClientOption = None,
    sheet: Annotated[
        str | None, Option(help="A workbook's sheet. By default, the first that fits.")
    ] = None,
) -> None:
    """Write the class and the probabilities that a run's last model gives each sample."""
    if out.suffix.lower() != ".csv":
        raise InputError(f"--out is {out}; predictions are written as CSV, so end it in .csv")
    if out.resolve() == file.resolve():
        raise InputError(f"--out would replace the samples in {file}; choose another name")
    table = scenarios.predict(run, file, client=client, sheet=sheet).reset_index()
    write_csv(out, list(table.columns), table.itertuples(index=False, name=None))
    show(f"{len(table):,} predictions in {out}")


def evaluate(
    run: RunArgument,
    backend: Annotated[
        str, Option(help="fast, aer, a fake device (fake_manila) or a real one (ibm_...).")
    ],
    rounds: Annotated[
        list[int] | None,
        Option("--round", help="A round to score; may be repeated. By default, the last."),
    ] = None,
    every_round: Annotated[bool, Option("--all", help="Score every round.")] = False,
    shots: Annotated[
        int | None, Option(help="By default, simulators are exact and devices take 1,024.")
    ] = None,
    rows: Annotated[int, Option(help="The most test samples to score.")] = 500,
    as_json: JsonOption = False,
) -> None:
    """Score a run's checkpoints on another back end or on a device."""
    if every_round and rounds:
        raise InputError("give either --round or --all")
    evaluations = scenarios.evaluate(
        run, backend, rounds="all" if every_round else rounds or (), shots=shots, rows=rows
    )
    records = [asdict(each) for each in evaluations]
    if as_json:
        print_json(records)
    else:
        first = evaluations[0]
        reading = f"{first.shots:,} shots" if first.shots else "exact"
        scores = [each | each["scores"] | {"ideal": each["ideal"]["accuracy"]} for each in records]
        keys = ["round", "accuracy", "ideal", "agreement", "loss", "roc_auc", "mcc"]
        cells = [[number_text(each[key]) for key in keys] for each in scores]
        title = f"{first.rows:,} test samples on {backend}, {reading}"
        header = ["round", "accuracy", "ideal accuracy", "agreement", "loss", "ROC-AUC", "MCC"]
        show(TextTable(title, header, cells), positive_text(first.positive_class))
    messages.print(f"Saved in {_save(json.dumps(records, indent=2), run / 'evaluations', backend)}")


def _save(text: str, folder: Path, backend: str) -> Path:
    """Time on a real device is dear, so no result replaces an earlier one."""
    folder.mkdir(exist_ok=True)
    paths = (folder / f"{backend}-{number}.json" for number in count(1))
    path = next(path for path in paths if not path.exists())
    path.write_text(text + "\n", encoding="utf-8")
    return path
