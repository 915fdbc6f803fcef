"""Samples that a program holds in memory, saved as a file that reads back the same."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from learning.data.sources.arrays import MOST_CELLS, flat_labels
from learning.data.sources.cells import TRAINING_SAMPLES, mixed_cell

_COMPLEX = "complex numbers are not read; give the real and imaginary parts a column each"
_ARRAY_NAMES = {2: ("x", "y"), 4: ("x_train", "y_train", "x_test", "y_test")}


def save_samples(samples: object, folder: Path) -> dict[str, object]:
    """Write `samples` into `folder`, and return the keys of `learning.data` that read them.

    They are a DataFrame, `(X, y)`, `(X, y, X_test, y_test)`, or what scikit-learn's
    `train_test_split` or Keras's `load_data` gives. Equal samples give equal bytes.
    """
    if isinstance(samples, pd.DataFrame):
        return {"file": _save_frame(samples, folder)}
    if not isinstance(samples, tuple | list) or len(samples) not in _ARRAY_NAMES:
        raise ValueError("expected a DataFrame, (X, y) or (X, y, X_test, y_test)")
    samples = [_dense(each) for each in _in_order(samples)]
    if isinstance(samples[0], pd.DataFrame):
        return _save_labelled_frames(samples, folder)
    named = zip(_ARRAY_NAMES[len(samples)], samples, strict=True)
    np.savez(path := folder / "samples.npz", **{name: _array(name, each) for name, each in named})
    return {"file": path}


def _in_order(samples: Sequence[Any]) -> Sequence[Any]:
    """With each X before its y."""
    if len(samples) == 2 and all(isinstance(part, tuple) and len(part) == 2 for part in samples):
        return [*samples[0], *samples[1]]
    if len(samples) == 4 and np.shape(samples[0])[1:] == np.shape(samples[1])[1:]:
        # One-hot labels may have the shape of the samples, but then all four arrays have it.
        is_split = np.shape(samples[0])[1:] != np.shape(samples[2])[1:]
        return [samples[place] for place in (0, 2, 1, 3)] if is_split else samples
    return samples


def _dense(values: Any) -> Any:
    """SciPy's sparse arrays, as scikit-learn's encoders give them, written out."""
    if not hasattr(values, "toarray"):
        return values
    if (cells := math.prod(values.shape)) > MOST_CELLS:
        raise ValueError(f"a sparse array stands for {cells:,} values; the limit is {MOST_CELLS:,}")
    return values.toarray()


def _save_labelled_frames(samples: Sequence[Any], folder: Path) -> dict[str, object]:
    """As one table, so that the columns' names and text count in the test samples too."""
    columns, label = samples[0].columns, str(getattr(samples[1], "name", None) or "label")
    if label in map(str, columns):
        raise ValueError(f"X has a column {label!r}, the name of y; take it out of X")
    parts = []
    for features, labels in zip(samples[::2], samples[1::2], strict=True):
        if not isinstance(features, pd.DataFrame) or not features.columns.equals(columns):
            raise ValueError("X and X_test must have the same columns, in the same order")
        parts.append(features.assign(**{label: _labels_of(features, labels)}))
    metadata = {TRAINING_SAMPLES: str(len(parts[0]))} if len(parts) > 1 else None
    return {"file": _save_frame(pd.concat(parts), folder, metadata), "label": label}


def _labels_of(features: pd.DataFrame, labels: Any) -> Any:
    if np.shape(labels)[:1] != (len(features),):
        raise ValueError(f"X has {len(features):,} samples, and y has {np.size(labels):,} labels")
    if isinstance(labels, pd.Series | pd.DataFrame) and not labels.index.equals(features.index):
        raise ValueError("X and y have different indexes; align them, or pass y.to_numpy()")
    return flat_labels(np.asarray(labels))


def _array(name: str, values: Any) -> Any:
    if np.ma.is_masked(values):
        values = values.astype(object).filled(np.nan)
    array = np.ascontiguousarray(values)
    if array.dtype.kind == "c":
        raise ValueError(_COMPLEX)
    if name.startswith("x") and array.ndim == 1:
        array = array[:, np.newaxis]
    if array.dtype.kind in "biuf":
        return array
    if name.startswith("y"):
        return np.where(pd.isna(array), "", array).astype(str)
    try:
        return array.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"X must hold numbers ({error}); pass text in a DataFrame") from error


def _save_frame(
    frame: pd.DataFrame, folder: Path, metadata: dict[bytes, str] | None = None
) -> Path:
    path = folder / "samples.parquet"
    pa.parquet.write_table(arrow_table(frame, metadata), path)
    return path


def arrow_table(frame: pd.DataFrame, metadata: dict[bytes, str] | None = None) -> pa.Table:
    """Without the index, which only names the rows."""
    columns = [_cells(frame.iloc[:, place]) for place in range(frame.shape[1])]
    return pa.table(columns, names=[str(name) for name in frame.columns], metadata=metadata)


def _cells(column: "pd.Series[Any]") -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if column.dtype.kind == "c":
        raise ValueError(f"column {column.name!r}: {_COMPLEX}")
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    if isinstance(column.dtype, pd.IntervalDtype):
        column = column.astype("str")
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(column.map(mixed_cell, "ignore").astype("str"), from_pandas=True)
