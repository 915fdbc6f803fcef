"""A new private sum writes only its own part, and the round keeps the promises for it."""

from functools import partial

import numpy as np
import pytest

import scenarios
from learning.federation.qos import CLASSICAL_LINK
from learning.privacy.directions import Reading
from scenarios.privacy.plan import Privacy, PrivatePlan
from scenarios.privacy.rounds import PrivateSums


class TrustedAdder(PrivateSums):
    """Someone adds the clients' numbers exactly, at once and for nothing."""

    def __init__(self, federation):
        plan = PrivatePlan(federation, Privacy(colluders=1, scaling="public"))
        plan.form_groups(plan.samples.get)
        super().__init__(plan)

    def cost(self, client, round_number):
        return self._plan.cost(client, round_number, pairs=0, bits=0)

    def _sum_for_scaling(self):
        yield from ()

    def _sums(self, now, groups):
        def read(name, coordinates, spread):
            return Reading(coordinates.sum(axis=0), noise_variance=0.0), spread

        yield from ()
        weigh = partial(self._weigh, now, links=dict.fromkeys(now.works, (CLASSICAL_LINK, 1.0)))
        return [self._sum(now, weigh(*each), read) for each in self._plan.by_sum(groups).items()]


PLAIN = {"learning.privacy": None, "learning.model": "logistic", "learning.aggregator": "fedavg"}
ADDED = PLAIN | {"learning.transport": TrustedAdder}


def test_it_gives_the_model_of_exact_uploads(run):
    added, uploaded = (
        np.stack(run(each).table("checkpoints")["parameters"])
        for each in (ADDED, PLAIN | {"learning.uplink": "classical"})
    )
    assert added == pytest.approx(uploaded, abs=1e-9)


def test_it_sums_whole_groups_only_and_refuses_rules_that_need_single_updates(run, star):
    rounds = run(ADDED | {"learning.sampling.dropout": 0.2, "learning.rounds": 12}).table("rounds")
    assert {3} <= set(rounds["updates"]) <= {0, 3, 6}
    with pytest.raises(scenarios.InputError, match="Median needs each client's update"):
        scenarios.check(star(ADDED | {"learning.aggregator": "median"}))
