from itertools import product

import numpy as np
import pandas as pd
import pytest

from learning.data.dataset import TEST
from learning.data.reading import Kmers, SourceSettings
from learning.data.sources.cells import Table
from learning.data.sources.sequences import encode_sequences, read_class_folders
from learning.data.sources.tables import tabulate
from learning.data.splitting import Split, divide
from learning.errors import DataError


def encode(*sequences, **kmers):
    return encode_sequences(pd.Series(sequences, dtype="str"), Kmers(**kmers))


@pytest.mark.parametrize("k", [1, 2, 3])
def test_frequencies_match_counting_word_by_word(k):
    generator = np.random.default_rng(k)
    sequences = [
        "ACG" + "".join(generator.choice(list("ACGTN"), generator.integers(20)))
        for _ in range(1100)
    ]
    words = ["".join(word) for word in product("ACGT", repeat=k)]
    windows = [[text[at : at + k] for at in range(len(text))] for text in sequences]
    counts = np.array([[found.count(word) for word in words] for found in windows])
    expected = counts / counts.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(encode(*sequences, k=k)[1], expected, rtol=1e-6)


def test_by_position_gives_the_word_at_each_place():
    # AC is word 2 of 16, CG 7, GT 12 and TT 16; 0 is a word with an ambiguous base.
    assert encode("acgu", "TTNA", k=2, by_position=True)[1].tolist() == [[2, 7, 12], [16, 0, 0]]


@pytest.mark.parametrize(
    ("last", "message"),
    [(">chr1 ACGT", "is not DNA"), ("AC", "shorter than k = 3"), ("ACGTA", "the 4 bases of most")],
)
def test_an_unusable_sequence_is_named(last, message):
    with pytest.raises(DataError, match=f"row 2, .*{message}"):
        encode("ACGT", "ACGT", last, by_position=True)


def test_the_test_folder_holds_the_test_rows_without_those_that_training_has(tmp_path):
    for part, sizes in {"train": range(1, 11), "Test": range(10, 13)}.items():
        for name, base in {"human": "C", "worm": "T"}.items():
            folder = tmp_path / part / name
            folder.mkdir(parents=True)
            (folder / "._0.txt").write_bytes(b"\xff")
            for size in sizes:
                (folder / f"{size}.txt").write_text("A" * size + f"\n{base * 5}\n")
    dataset = read_class_folders(tmp_path, SourceSettings(kmers=Kmers(k=1)))
    assert dataset.classes == ("human", "worm")
    assert (dataset.numbers[:, 3] > 0).tolist() == dataset.labels.tolist()
    test = np.concatenate(divide(dataset, ["a", "b"], Split(), np.random.default_rng(0)).rows[TEST])
    share_of_a = [size / (size + 5) for size in [11] * 2 + [12] * 2]
    np.testing.assert_allclose(np.sort(dataset.numbers[test, 0]), share_of_a)
    assert read_class_folders(tmp_path / "train", SourceSettings()).parts is None


def test_a_folder_of_another_shape_is_refused(tmp_path):
    (tmp_path / "reads").mkdir()
    with pytest.raises(DataError, match=r"<class>/\*.txt.*it holds the folders 'reads'"):
        read_class_folders(tmp_path, SourceSettings())


@pytest.mark.parametrize(
    ("last", "by_position", "hinted"),
    [("ACGT", False, True), ("ACGT", True, False), ("ACGTA", False, False)],
)
def test_sequences_of_one_length_bring_a_hint_to_read_them_by_position(last, by_position, hinted):
    table = pd.DataFrame({"y": ["a", "b", "a", "b"], "dna": ["AAAA", "CCCC", "GGGG", last]})
    layout = SourceSettings(label="y", kmers=Kmers(column="dna", k=1, by_position=by_position))
    assert any("by_position" in note for note in tabulate(Table.of(table), layout).notes) == hinted
