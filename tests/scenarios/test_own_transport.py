"""The round loop's two doors: a transport of the user's own, and a hook on each update."""

from dataclasses import replace

import numpy as np
import pytest

import scenarios
from learning import Aggregate, Cost, ServerState
from scenarios import Combination, Download, InputError, Transport, plan

STAR = {
    "network": {
        "topology": {"kind": "star", "leaves": 3, "length": "10 km"},
        "link": {"depolarizing": 0.01, "success_probability": 1, "attempt_time": "1 ms"},
    },
    "learning": {"server": "hub", "clients": "all", "rounds": 3, "model": "logistic"},
}
EXACT_MEAN = {"learning.uplink": "classical", "learning.aggregator": "fedavg"}


class PassedAlong(Transport):
    """Each update goes to the next client, on seven pairs, and the server takes their mean."""

    def cost(self, client, round_number):
        return Cost.of_teleporting(7)

    def download(self, work):
        yield from ()
        return Download(parameters=work.server_state.parameters)

    def upload(self, work):
        names = [client.name for client in self.federation.clients]
        neighbour = names[names.index(work.client.name) - 1]
        parcel = work.parcel("upload", self.cost(work.client, work.round))
        sent = yield from self.courier.send(work.client.name, neighbour, parcel)
        assert sent.paulis.shape == (7, 4)

    def combine(self, state, ended, at_work, round_number):
        yield from ()
        models = [work.outgoing.parameters for work in ended]
        mean = np.average(models, axis=0, weights=[work.client.samples for work in ended])
        return Combination(aggregate=Aggregate(state=ServerState(parameters=mean)))


def models(run):
    return np.array(run.table("checkpoints")["parameters"].tolist())


def test_a_users_transport_is_routed_and_charged(tmp_path):
    scenario = scenarios.load(STAR, overrides={"learning.transport": PassedAlong})
    own = scenarios.run(scenario, tmp_path / "own")
    usual = scenarios.run(scenarios.load(STAR, overrides=EXACT_MEAN), tmp_path / "usual")
    assert models(own) == pytest.approx(models(usual), abs=1e-12)
    assert own.summary["pairs"] == scenarios.check(scenario)["learning"]["pairs"] == 3 * 3 * 7
    # Between two leaves, each pair takes two links.
    assert own.summary["link_pairs"] >= 2 * own.summary["pairs"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"learning.transport": lambda federation: 3}, "is not a scenarios.Transport"),
        ({"learning.transport": PassedAlong, "learning.privacy": "masks"}, "only one of them"),
        ({"learning.transport": PassedAlong, "learning.mode": "local"}, "nothing is sent"),
    ],
)
def test_a_transport_that_cannot_serve_is_refused(changes, words):
    with pytest.raises(InputError, match=words):
        scenarios.check(scenarios.load(STAR, overrides=changes))


def test_the_server_gets_what_the_hooks_leave_in_their_order(tmp_path, monkeypatch):
    def step_by_one(update, occasion):
        yield from ()
        return replace(update, parameters=update.start + 1)

    def double_the_mean_of_all(update, occasion):
        pooled = yield from occasion.peers.pool(update, occasion.peers.names)
        assert [each.client for each in pooled] == occasion.peers.names
        return replace(update, parameters=2 * sum(each.parameters for each in pooled) / len(pooled))

    hooks = [step_by_one, double_the_mean_of_all]
    build = plan.build_federation
    monkeypatch.setattr(plan, "build_federation", lambda *all: replace(build(*all), hooks=hooks))
    seen = models(scenarios.run(scenarios.load(STAR, overrides=EXACT_MEAN), tmp_path / "run"))
    assert seen[1:] == pytest.approx(2 * (seen[:-1] + 1))
