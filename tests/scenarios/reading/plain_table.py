"""A small table of samples, and what `learning.data` makes of a file."""

import numpy as np
import pandas as pd

from scenarios.schema.data import DataSection

SIZE = 120
COUNT = np.arange(SIZE)
RANDOM = np.random.default_rng(0)
PLAIN = pd.DataFrame(
    {
        "a": RANDOM.normal(size=SIZE).round(4),
        "b": RANDOM.normal(size=SIZE).round(4),
        "y": np.arange(SIZE) * 2 // SIZE,
    }
)


def build(path, clients="ab", **keys):
    section = DataSection.model_validate({"file": path, "label": "y", **keys})
    return section.build(list(clients), None, np.random.default_rng(1))


def features(data, role="train"):
    return np.vstack([getattr(client, role).features for client in data.clients.values()])


def assert_left_out(data, plain, kind, name):
    np.testing.assert_array_equal(features(data), plain)
    assert any(f"Left out as {kind}" in note and repr(name) in note for note in data.notes)
