import copy
from itertools import count

import pytest

import scenarios
from scenarios.privacy.rounds import PrivateSums

# Links are quick and rounds take about a second, so that key, outages and training interleave.
STAR = {
    "network": {
        "topology": {"kind": "star", "leaves": 6, "length": "10 km"},
        "link": {"depolarizing": 0.01, "success_probability": 1, "attempt_time": "0.2 ms"},
        "node": {"memories": 24, "coherence_time": None},
    },
    "learning": {
        "server": "hub",
        "clients": "all",
        "rounds": 4,
        "trainer": {"steps": 5},
        "privacy": {"kind": "masks", "colluders": 1, "scaling": "public"},
    },
}


@pytest.fixture
def star():
    """Six clients with masks, changed by dotted key."""
    return lambda changes=None, seed=1: scenarios.load(
        copy.deepcopy(STAR), seed=seed, overrides=changes
    )


@pytest.fixture
def run(star, tmp_path):
    numbers = count()
    return lambda changes=None, seed=1, **options: scenarios.run(
        star(changes, seed), tmp_path / f"run{next(numbers)}", **options
    )


@pytest.fixture
def steps(monkeypatch):
    """For each sum that was applied: the true steps by client, the weights, and what was read."""
    seen, add = [], PrivateSums._sum

    def watched(self, now, cohort, *more):
        found = add(self, now, cohort, *more)
        own = dict(zip(cohort.names, self._rows(cohort.works, ""), strict=True))
        seen.append((own, found.total.weights, self._estimates[cohort.owner][""]))
        return found

    monkeypatch.setattr(PrivateSums, "_sum", watched)
    return seen
