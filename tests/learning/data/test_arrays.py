"""IDX folders and `.npz` files, and samples that are handed over from Python."""

import gzip
import io
import struct
import zipfile

import numpy as np
import pandas as pd
import pytest

from learning.data.dataset import TEST
from learning.data.features import AtMost
from learning.data.reading import SourceSettings
from learning.data.sources.arrays import read_arrays
from learning.data.sources.saving import save_samples
from learning.errors import DataError
from scenarios.schema.data import DataSection

IMAGES = np.random.default_rng(0).integers(256, size=(50, 6, 6), dtype=np.uint8)
LABELS = (np.arange(50) % 3).astype(np.uint8)
PARTS = {"train": slice(40), "t10k": slice(40, None)}


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def write_mnist(folder, suffix="", pack=bytes):
    for part, rows in PARTS.items():
        (folder / f"{part}-images-idx3-ubyte{suffix}").write_bytes(pack(idx(IMAGES[rows])))
        (folder / f"{part}-labels-idx1-ubyte{suffix}").write_bytes(pack(idx(LABELS[rows])))
    return folder


def build(**keys):
    return DataSection.model_validate(keys).build(["a"], AtMost(64), np.random.default_rng(1))


@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress)])
def test_an_idx_folder_gives_its_own_test_set_in_resized_pixels(tmp_path, suffix, pack):
    client = build(file=write_mnist(tmp_path, suffix, pack), resize=3, validation_fraction=0)
    means = IMAGES.reshape(50, 3, 2, 3, 2).mean(axis=(2, 4)).reshape(50, 9)
    expected = (means[40:] / means[:40].max()).clip(max=1)
    test = client.clients["a"].test
    np.testing.assert_allclose(sorted(test.features.tolist()), sorted(expected.tolist()), 1e-6)
    assert sorted(test.labels) == sorted(LABELS[40:])


def test_resizing_by_no_whole_factor_averages_over_areas(tmp_path):
    doubled = IMAGES.repeat(2, axis=1).repeat(2, axis=2)
    expected = doubled.reshape(50, 4, 3, 4, 3).mean(axis=(2, 4)).reshape(50, 16)
    np.testing.assert_allclose(
        read_arrays(write_mnist(tmp_path), SourceSettings(resize=4)).numbers, expected, 1e-6
    )


@pytest.mark.parametrize(
    ("names", "shape", "labels"),
    [
        ("x_train y_train x_test y_test", (-1, 6, 6), LABELS),
        ("train_images train_labels test_images test_labels", (-1, 6, 6, 1), LABELS[:, None]),
        ("X y Xtest ytest", (-1, 36), np.eye(3)[LABELS]),
        ("train_x train_y test_x test_y", (-1, 1, 6, 6), LABELS.astype(float)),
    ],
)
def test_npz_files_as_libraries_save_them_read_like_the_idx_folder(tmp_path, names, shape, labels):
    arrays = [each[rows] for rows in PARTS.values() for each in (IMAGES.reshape(shape), labels)]
    np.savez_compressed(tmp_path / "a.npz", **dict(zip(names.split(), arrays, strict=True)))
    found, expected = (
        read_arrays(p, SourceSettings(resize=3))
        for p in (tmp_path / "a.npz", write_mnist(tmp_path))
    )
    assert found.classes == ("0", "1", "2")
    for field in ("numbers", "labels", "parts"):
        np.testing.assert_array_equal(getattr(found, field), getattr(expected, field))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(idx(IMAGES[:40]))[:-30], "is damaged"),
        (gzip.compress(idx(IMAGES[:40]))[:-8] + bytes(8), "CRC check failed"),
        (gzip.compress(idx(IMAGES[:40])[:-1]), "announces 1,440 bytes, and it has 1,439"),
        (gzip.compress(idx(IMAGES[:40]) + bytes(10**6)), "it has more"),
        (gzip.compress(b"<html>Not found</html>"), "does not start as an IDX file"),
        (gzip.compress(struct.pack(">4I", 2051, 2**31, 28, 28)), "the limit is 250,000,000"),
        (gzip.compress(idx(IMAGES[:39])), "39 train samples, and labels of shape"),
        (None, "lacks 'train-images-idx3-ubyte'"),
    ],
    ids=range(8),
)
def test_a_damaged_or_oversized_idx_file_is_refused(tmp_path, content, cause):
    path = write_mnist(tmp_path, ".gz", gzip.compress) / "train-images-idx3-ubyte.gz"
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(DataError, match=cause):
        read_arrays(tmp_path, SourceSettings())


@pytest.mark.parametrize(
    ("arrays", "side", "cause"),
    [
        ({"x": IMAGES, "y": LABELS.astype(object)}, None, "holds object values"),
        ({"pictures": IMAGES, "y": LABELS}, None, "holds 'pictures', 'y'; expected x and y"),
        ({"x": IMAGES, "y": LABELS, "x_test": IMAGES}, None, "expected x and y"),
        ({"x": IMAGES * np.nan, "y": LABELS}, None, "NaN in an image"),
        ({"x": IMAGES, "y": np.ones((50, 2))}, None, "not one class for each sample"),
        ({"x": IMAGES, "y": LABELS}, 7, "only 6 by 6 pixels"),
    ],
)
def test_an_npz_file_that_cannot_be_used_is_refused(tmp_path, arrays, side, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(DataError, match=cause):
        read_arrays(tmp_path / "a.npz", SourceSettings(resize=side))


def test_an_npz_file_is_refused_by_its_header_before_it_is_unpacked(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "|u1", "fortran_order": False, "shape": (10**9, 28, 28)}
    )
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("x.npy", header.getvalue())
        archive.writestr("y.npy", b"")
    with pytest.raises(DataError, match="announces 784,000,000,000 values"):
        read_arrays(tmp_path / "a.npz", SourceSettings())


FRAME = pd.DataFrame(
    {
        "mixed": [1.234, 2, "n/a", 12.345, None] * 10,
        "text": ["1,5", "2,5"] * 25,
        "x": np.sqrt(np.arange(50)),
    },
    index=np.arange(50) * 7,
)
WORDS = np.array(["no", "yes"], object)[np.arange(50) // 25]


def test_a_saved_frame_reads_back_like_its_numbers(tmp_path):
    numbers = np.c_[[1.234, 2, np.nan, 12.345, np.nan] * 10, [1.5, 2.5] * 25, FRAME["x"]]
    for samples in [(FRAME, WORDS), (numbers, WORDS), FRAME.assign(label=WORDS)]:
        keys = save_samples(samples, tmp_path)
        saved = keys["file"].read_bytes()
        named = {"label": "label"} if isinstance(samples, pd.DataFrame) else {}
        dataset = DataSection.model_validate(keys | named)._load()
        np.testing.assert_array_equal(dataset.numbers, numbers)
        assert np.array(dataset.classes)[dataset.labels].tolist() == WORDS.tolist()
        assert save_samples(samples, tmp_path)["file"].read_bytes() == saved


def test_an_array_and_a_frame_of_it_give_the_same_features(tmp_path):
    numbers = np.random.default_rng(0).normal(size=(50, 12))
    array, frame = (
        build(**save_samples((each, WORDS), tmp_path)).clients["a"].test
        for each in (numbers, pd.DataFrame(numbers))
    )
    np.testing.assert_array_equal(array.features, frame.features)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        ((FRAME, pd.Series(WORDS)), "different indexes"),
        ((FRAME, WORDS[1:]), "49 labels"),
        ((FRAME.to_numpy(), WORDS), "X must hold numbers"),
        ((IMAGES * 1j, WORDS), "complex numbers"),
        (FRAME.assign(z=1j), "column 'z': complex numbers"),
        ((IMAGES,), "expected a DataFrame"),
    ],
)
def test_samples_that_cannot_be_saved_faithfully_are_refused(tmp_path, samples, cause):
    with pytest.raises(ValueError, match=cause):
        save_samples(samples, tmp_path)


def load(samples, folder):
    return DataSection.model_validate(save_samples(samples, folder))._load()


NOISE = np.random.default_rng(1).normal(size=(50, 2))


@pytest.mark.parametrize("ids", [np.arange(50)[::-1], 1000 + np.arange(50) // 2 * 7])
def test_an_id_in_an_array_is_left_out(tmp_path, ids):
    dataset = load((np.c_[NOISE, ids], WORDS), tmp_path)
    np.testing.assert_array_equal(dataset.numbers, NOISE)
    assert "Left out as ids: the columns '2'" in dataset.notes[0]
    with pytest.raises(DataError, match="no column is left"):
        load((ids, WORDS), tmp_path)


def test_frames_with_a_test_set_keep_their_names_and_text(tmp_path):
    month = pd.period_range("2020-01", periods=7, freq="M")[np.arange(50) % 7]
    frame = pd.DataFrame({"x": NOISE[:, 0], "id": np.arange(50) % 20, "kind": WORDS, "m": month})
    dataset = load((frame[:40], LABELS[:40], frame[40:], LABELS[40:]), tmp_path)
    np.testing.assert_array_equal(dataset.numbers[:, 0], NOISE[:, 0])
    assert [each.name for each in dataset.variables] == ["x", "kind"]
    assert np.flatnonzero(dataset.parts == TEST).tolist() == list(range(40, 50))


@pytest.mark.parametrize("cut", [25, 40])
def test_the_orders_of_scikit_learn_and_keras_are_understood(tmp_path, cut):
    (x, x_test), (y, y_test) = np.split(NOISE, [cut]), np.split(LABELS, [cut])
    one_hot = [np.eye(3)[labels] for labels in (y, y_test)]
    for samples in [(x, x_test, y, y_test), ((x, y), (x_test, y_test)), (x, x_test, *one_hot)]:
        dataset = load(samples, tmp_path)
        np.testing.assert_array_equal(dataset.numbers[dataset.parts == TEST], x_test)
        np.testing.assert_array_equal(dataset.labels, LABELS)


def test_masked_values_are_missing_and_a_vector_is_one_feature(tmp_path):
    masked = np.ma.masked_equal(np.where(LABELS, NOISE[:, 0], -999), -999)
    expected = np.where(LABELS, NOISE[:, 0], np.nan)[:, np.newaxis]
    np.testing.assert_array_equal(load((masked, WORDS), tmp_path).numbers, expected)


def test_test_labels_that_training_never_sees_are_refused(tmp_path):
    with pytest.raises(DataError, match="no training sample has the labels 'no', 'yes'"):
        load((NOISE, LABELS, NOISE + 1, WORDS), tmp_path)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [
        (b"(9999999, 2)", "announces 159,999,984 bytes, and it has 800"),
        (b"((50, 2)    ", "damaged"),
    ],
)
def test_an_npz_file_with_a_false_header_is_refused(tmp_path, shape, cause):
    saved = io.BytesIO()
    np.save(saved, NOISE)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("x.npy", saved.getvalue().replace(b"(50, 2), }     ", shape + b", }"))
        archive.writestr("y.npy", b"")
    with pytest.raises(DataError, match=cause):
        read_arrays(tmp_path / "a.npz", SourceSettings())


def test_raw_samples_keep_their_signs_zeros_and_constant_columns(tmp_path):
    states = np.c_[NOISE, np.zeros(50)].astype(np.float32)
    states[:3] = 0
    client = build(**save_samples((states, WORDS), tmp_path), rescale="raw").clients["a"]
    seen = np.vstack([client.train.features, client.validation.features, client.test.features])
    assert sorted(seen.tolist()) == sorted(states.tolist())


@pytest.mark.parametrize(
    ("name", "keys", "cause"),
    [
        ("", {"resize": 3}, "has no IDX files .* it holds 'mnist', 'notes'"),
        ("", {}, "expected IDX files of images, or sequences"),
        ("mnist/train-images-idx3-ubyte", {"resize": 3}, "is one array. Name the folder"),
        ("notes", {"resize": 3}, "needs `label`"),
    ],
)
def test_a_wrong_path_to_images_is_named_as_the_cause(tmp_path, name, keys, cause):
    (tmp_path / "mnist").mkdir()
    (tmp_path / "notes").touch()
    write_mnist(tmp_path / "mnist")
    with pytest.raises(ValueError, match=cause):
        build(file=tmp_path / name, **keys)
