import pytest

from tests.scenarios.reading.plain_table import PLAIN, build, features


@pytest.fixture
def csv(tmp_path):
    def save(table, name="table.csv", **options):
        table.to_csv(tmp_path / name, **{"index": False, **options})
        return tmp_path / name

    return save


@pytest.fixture
def plain(csv):
    return features(build(csv(PLAIN, "plain.csv")))
