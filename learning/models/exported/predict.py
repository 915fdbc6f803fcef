"""Predict with the model in this folder: `python predict.py SAMPLES predictions.csv`.

SAMPLES is Parquet, an `.npy` array, or text with a header in its first row, plain numbers, and the
separator and decimal mark of the training file. It needs NumPy, pandas and what `model.py` imports.
"""

import json
import re
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from learning.data.names import MISSING, PLAIN_NUMBER
from learning.data.steps import extract, scaled

HERE = Path(__file__).parent


def predict(samples: Any) -> pd.DataFrame:
    """The class and the probabilities of each row of a DataFrame, or each sample of an array."""
    fitted, is_table = _fitted(), isinstance(samples, pd.DataFrame)
    numbers, notes = extract(fitted.extraction, _PlainTable(samples) if is_table else samples)
    for note in notes:
        print(f"note: {note}", file=sys.stderr)
    # By its path, since another export's `model`, or the user's own, may be imported already.
    source: Any = spec_from_file_location("model", HERE / "model.py")
    source.loader.exec_module(model := module_from_spec(source))
    chances = model.probabilities(scaled(numbers, fitted))
    result = pd.DataFrame(chances, columns=[f"probability_{name}" for name in fitted.class_names])
    result.insert(0, "prediction", np.array(fitted.class_names)[chances.argmax(axis=1)])
    return result


def _fitted() -> Any:
    text = (HERE / "preprocessing.json").read_bytes()
    return json.loads(text, object_hook=lambda keys: SimpleNamespace(**keys))


class _PlainTable:
    def __init__(self, frame: pd.DataFrame) -> None:
        self.rows = np.arange(1, len(frame) + 1)
        self.columns = {str(name): cells.set_axis(self.rows) for name, cells in frame.items()}

    def text(self, name: str) -> Any:
        return self.columns[name].astype("string").fillna("").str.strip()

    def as_in_training(self, name: str, variable: Any, source: Any) -> Any:
        if (cells := self.columns[name]).dtype.kind not in "iuf":
            cells = self.text(name)
            cells = cells.mask(cells.str.lower().isin({*MISSING, *variable.markers}), "nan")
            if source.decimal == ",":
                cells = cells.str.translate(str.maketrans(",.", ".,"))
        try:
            numbers = cells.map(float, "ignore").astype(float)
        except ValueError as error:
            raise ValueError(f"column {name!r} must hold plain numbers: {error}") from None
        markers = [float(each) for each in variable.markers if re.fullmatch(PLAIN_NUMBER, each)]
        return numbers.mask(numbers.isin(markers)).to_numpy()


def _read(path: Path) -> Any:
    if path.suffix.lower() == ".npy":
        return np.load(path, allow_pickle=False)
    if path.suffix.lower() == ".parquet":
        return pd.read_parquet(path)
    source = _fitted().extraction
    separator = {None: ",", " ": r"\s+"}.get(source.separator, source.separator)
    header = None if source.unnamed else 0
    return pd.read_csv(path, sep=separator, header=header, dtype=str, keep_default_na=False)


if __name__ == "__main__":
    if len(sys.argv) != 3 or Path(sys.argv[1]).resolve() == Path(sys.argv[2]).resolve():
        sys.exit(__doc__)
    try:
        result = predict(_read(Path(sys.argv[1])))
    except (ValueError, OSError) as error:
        sys.exit(f"error: {error}")
    # A spreadsheet would run a class whose name begins like a formula.
    formula = r"^(?![-+]\d+\.?\d*$)(?=\s*[-+=@])"
    result["prediction"] = [re.sub(formula, "'", name) for name in result["prediction"]]
    result.to_csv(sys.argv[2], index=False, encoding="utf-8-sig")
