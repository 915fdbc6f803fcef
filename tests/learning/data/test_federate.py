"""Partitions, splits and scaling."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from learning.data import features
from learning.data.dataset import TEST, TRAIN, VALIDATION, Dataset, Sites, Variable, numbered
from learning.data.features import AtMost, Preprocessing, Scaling
from learning.data.federate import federate
from learning.data.partitions import Dirichlet, Iid, LabelShards, QuantitySkew
from learning.data.sources.builtin import CLASSES, load_builtin
from learning.data.splitting import Split, divide
from learning.errors import DataError

PARTITIONS = [Iid(), Dirichlet(alpha=0.01), LabelShards(per_client=2), QuantitySkew(alpha=0.01)]


def rng(seed=0):
    return np.random.default_rng(seed)


def names(count):
    return [f"n{number}" for number in range(count)]


def make(labels, columns=6, numbers=None, **more):
    labels = np.asarray(labels)
    numbers = rng(1).normal(size=(len(labels), columns)) if numbers is None else numbers
    return Dataset(
        numbers=numbers,
        variables=numbered("column", numbers.shape[1]),
        labels=labels,
        classes=tuple(map(str, range(labels.max() + 1))),
        **more,
    )


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.sampled_from(PARTITIONS), st.integers(1, 30), st.integers(0, 200), st.integers(0, 999))
def test_every_sample_is_used_once_and_every_client_trains_and_validates(
    partition, clients, spare, seed
):
    rows = 5 * clients + spare
    dataset = make(rng(seed).integers(3, size=rows))
    division = divide(dataset, names(clients), Split(partition=partition), rng(seed))
    holdings = [held for role in division.rows for held in role]
    assert sorted(np.concatenate(holdings)) == list(range(rows))
    assert min(map(len, division.rows[TRAIN] + division.rows[VALIDATION])) >= 1


@pytest.mark.parametrize("seed", range(3))
def test_any_clients_and_any_partition_are_scored_on_the_same_samples(seed):
    dataset = load_builtin("breast_cancer", CLASSES["breast_cancer"])

    def tested(clients, partition, seed=seed):
        data = federate(dataset, names(clients), Split(partition=partition), 4, rng(seed))
        return sorted(tuple(row) for held in data.clients.values() for row in held.test.features)

    alone = tested(1, Iid())
    assert len(alone) == 114
    assert tested(1, Iid(), seed + 1) != alone
    for partition in PARTITIONS:
        assert tested(5, partition) == alone


@pytest.mark.parametrize("partition", [Dirichlet(alpha=0.1), LabelShards(per_client=1)])
def test_a_client_s_test_samples_follow_its_mix_of_classes(partition):
    dataset = make(np.arange(5000) % 10)
    rows = divide(dataset, names(10), Split(partition=partition), rng()).rows
    train, test = (
        np.array([np.bincount(dataset.labels[held], minlength=10) for held in rows[role]])
        for role in (TRAIN, TEST)
    )
    assert np.abs(test - train * 20 / 65).max() < 2
    assert not test[train == 0].any()


@pytest.mark.parametrize("partition", PARTITIONS)
def test_a_thousand_clients_all_get_rows(partition):
    data = federate(make(np.arange(8000) % 2), names(1000), Split(partition=partition), 4, rng())
    assert min(len(client.train) for client in data.clients.values()) >= 2


def test_too_few_rows_are_refused():
    with pytest.raises(DataError, match=r"20 clients need 100 samples .* has 99"):
        divide(make(np.arange(99) % 2), names(20), Split(), rng())


def test_dirichlet_shares_have_the_variance_of_their_beta_distribution():
    labels, generator = np.arange(4000) % 4, rng()
    draws = [Dirichlet(alpha=2).assign(labels, 4, generator) for _ in range(300)]
    shares = np.array([(owners[labels == k] == 0).mean() for owners in draws for k in range(4)])
    squares = (shares - 1 / 4) ** 2
    expected = (1 / 4) * (3 / 4) / (4 * 2 + 1)
    assert abs(squares.mean() - expected) < 4 * squares.std() / np.sqrt(len(squares))


def test_shards_limit_the_classes_of_a_client():
    labels = np.arange(1000) % 10
    owners = LabelShards(per_client=2).assign(labels, 5, rng())
    assert [len(set(labels[owners == client])) for client in range(5)] == [2] * 5


def test_quantity_skew_changes_sizes_and_not_the_mix():
    dataset = make(np.arange(20_000) // 10_000)
    train = divide(dataset, names(4), Split(partition=QuantitySkew(alpha=1)), rng()).rows[TRAIN]
    assert max(map(len, train)) > 2 * min(map(len, train))
    for rows in train:
        assert abs(dataset.labels[rows].mean() - 0.5) < 4 * 0.5 / np.sqrt(len(rows))


def test_each_role_has_its_fraction_of_each_class():
    dataset = make(np.arange(1000) // 900)
    rows = divide(dataset, ["only"], Split(), rng()).rows
    counts = [np.bincount(dataset.labels[role[0]]).tolist() for role in rows]
    assert counts == [[585, 65], [135, 15], [180, 20]]


@pytest.mark.parametrize(
    ("sites", "expected"),
    [(("a", "b"), [{1}, {0}]), (("x", "y", "z"), [{0, 2}, {1}])],
    ids=["named after the clients", "dealt in order"],
)
def test_sites_stay_whole(sites, expected):
    codes = np.arange(60) % len(sites)
    dataset = make(np.arange(60) // 30, sites=Sites(names=sites, codes=codes))
    rows = divide(dataset, ["B", "A"], Split(), rng()).rows
    for role in rows:
        assert [set(codes[held]) for held in role] == expected


def test_repeated_rows_never_cross_from_training_to_test_even_between_sites():
    originals = np.arange(600) % 200
    dataset = make(originals % 2, numbers=rng().normal(size=(200, 3))[originals])
    at_sites = replace(dataset, sites=Sites(names=("a", "b"), codes=rng().integers(2, size=600)))

    def shared_rows(dataset, split):
        rows = divide(dataset, ["a", "b"], split, rng()).rows
        train, *others = (set(originals[np.concatenate(role)]) for role in rows)
        return train & set.union(*others)

    assert not shared_rows(dataset, Split())
    assert not shared_rows(at_sites, Split())
    assert shared_rows(dataset, Split(repeats="independent"))


def test_a_repeated_sample_is_as_likely_to_be_tested_as_any_other():
    originals = np.concatenate([np.repeat(np.arange(100), 5), np.arange(100, 600)])
    dataset = make(originals % 2, numbers=rng().normal(size=(600, 3))[originals])
    tests = [divide(dataset, ["a"], Split(), rng(seed)).rows[TEST][0] for seed in range(30)]
    shares = np.array([(originals[rows] < 100).sum() / 500 for rows in tests])
    assert abs(shares.mean() - 0.2) < 4 * shares.std(ddof=1) / np.sqrt(len(shares))


def test_a_table_of_few_different_rows_is_refused_with_the_way_out():
    dataset = make(np.arange(100) % 2, numbers=(np.arange(100.0) % 4)[:, None])
    with pytest.raises(DataError, match=r"only 4 different ones.*repeats: independent"):
        divide(dataset, names(2), Split(), rng())


@pytest.mark.parametrize(("balance", "size"), [("undersample", 65), ("oversample", 585)])
def test_balancing_touches_training_rows_only(balance, size):
    dataset = make(np.arange(1000) // 900)
    plain = divide(dataset, ["only"], Split(), rng()).rows
    balanced = divide(dataset, ["only"], Split(balance=balance), rng()).rows
    assert np.bincount(dataset.labels[balanced[TRAIN][0]]).tolist() == [size, size]
    assert set(balanced[TRAIN][0]) <= set(plain[TRAIN][0])
    np.testing.assert_array_equal(balanced[VALIDATION], plain[VALIDATION])
    np.testing.assert_array_equal(balanced[TEST], plain[TEST])


def test_a_client_of_one_class_keeps_the_global_classes_and_is_named_as_unbalanced():
    split = Split(partition=LabelShards(per_client=1), balance="undersample")
    data = federate(make(np.arange(200) % 2), ["a", "b"], split, 4, rng())
    assert data.classes == ("0", "1")
    assert sorted(set(client.train.labels).pop() for client in data.clients.values()) == [0, 1]
    assert data.notes == ("Not balanced, since they train on one class: 'a', 'b'.",)


@pytest.mark.parametrize("partition", PARTITIONS)
def test_sorting_the_rows_by_class_changes_nothing(partition):
    dataset = make(rng().integers(2, size=200))
    order = dataset.labels.argsort()
    by_class = replace(dataset, numbers=dataset.numbers[order], labels=dataset.labels[order])
    first, second = (
        federate(each.sample(150), names(3), Split(partition=partition), 4, rng())
        for each in (dataset, by_class)
    )
    for one, other in zip(first.clients.values(), second.clients.values(), strict=True):
        np.testing.assert_array_equal(one.train.features, other.train.features)
        np.testing.assert_array_equal(one.test.labels, other.test.labels)


def test_features_are_principal_components_of_the_training_rows_alone():
    dataset = load_builtin("breast_cancer", CLASSES["breast_cancer"])
    rows = divide(dataset, ["only"], Split(), rng()).rows
    reference = make_pipeline(StandardScaler(), PCA(4), StandardScaler())
    reference.fit(dataset.numbers[rows[TRAIN][0]])
    expected = np.clip(0.5 + reference.transform(dataset.numbers[rows[TEST][0]]) / 6, 0, 1)
    data = federate(dataset, ["only"], Split(), 4, rng())
    np.testing.assert_allclose(data.clients["only"].test.features, expected, atol=1e-6)


def test_amplitudes_get_pixels_as_they_are_and_components_only_without_room():
    digits = load_builtin("digits", CLASSES["digits"])
    rows = divide(digits, ["only"], Split(), rng()).rows[TEST][0]

    def tested(features):
        return federate(digits, ["only"], Split(), features, rng()).clients["only"].test.features

    np.testing.assert_array_equal(tested(AtMost(128)), datasets.load_digits().data[rows] / 16)
    assert tested(AtMost(32)).shape == (len(rows), 32)


@pytest.mark.parametrize(
    ("scaling", "steps"),
    [
        (Scaling(pca="always", rescale="none"), [StandardScaler(), PCA(4)]),
        (Scaling(rescale="none"), [StandardScaler()]),
        (Scaling(rescale="min_max"), [MinMaxScaler(clip=True)]),
    ],
)
def test_other_scalings_are_those_of_scikit_learn(scaling, steps):
    iris = load_builtin("iris", CLASSES["iris"])
    rows = divide(iris, ["only"], Split(), rng()).rows
    reference = make_pipeline(*steps).fit(iris.numbers[rows[TRAIN][0]])
    found = federate(iris, ["only"], Split(), 4, rng(), scaling).clients["only"].test.features
    np.testing.assert_allclose(found, reference.transform(iris.numbers[rows[TEST][0]]), atol=1e-6)


def test_gaps_take_the_training_mean_and_an_unseen_category_has_no_indicator():
    dataset = replace(
        make([0] * 5, numbers=np.c_[[1, 3, 2, np.nan, 1000], [0, 1, 2, 2, 3]]),
        variables=(Variable("x"), Variable("kind", tuple("abcd"), has_indicators=True)),
    )
    scaled = Preprocessing.fit(dataset, np.arange(3), None, Scaling()).transform(dataset.numbers)
    assert scaled[3:, 0].tolist() == [0.5, 1]
    assert (scaled[2:, 1:] > 0.5).sum(axis=1).tolist() == [1, 1, 0]


def test_blocks_do_not_change_the_features(monkeypatch):
    dataset, rows = make(np.arange(100) % 2), np.arange(100)
    scaler = Preprocessing.fit(dataset, rows, 3, Scaling())
    whole = scaler.transform(dataset.numbers)
    monkeypatch.setattr(features, "FITTED_CELLS", 1)
    monkeypatch.setattr(features, "FEWEST_FITTED_ROWS", 7)
    np.testing.assert_array_equal(scaler.transform(dataset.numbers), whole)


def test_fewer_columns_than_features_are_repeated_with_a_note():
    data = federate(make(np.arange(50) % 2, columns=2), ["only"], Split(), 5, rng())
    scaled = data.clients["only"].train.features
    np.testing.assert_array_equal(scaled, scaled[:, [0, 1, 0, 1, 0]])
    assert "takes 5 features and the data gives 2" in data.notes[0]


def test_columns_that_copy_each_other_give_no_feature_made_of_rounding_errors():
    numbers = rng().normal(size=(50, 1)) * np.arange(1, 7)
    data = federate(make(np.arange(50) % 2, numbers=numbers), ["only"], Split(), 4, rng())
    assert "the data gives 1" in data.notes[0]


@pytest.mark.parametrize("name", CLASSES)
def test_built_in_sets_are_those_of_scikit_learn(name):
    expected = getattr(datasets, f"load_{name}")()
    dataset = load_builtin(name, CLASSES[name])
    np.testing.assert_array_equal(dataset.numbers, expected.data)
    found = np.array(dataset.classes)[dataset.labels]
    np.testing.assert_array_equal(found, expected.target_names.astype(str)[expected.target])
    assert [each.name for each in dataset.variables] == list(expected.feature_names)
