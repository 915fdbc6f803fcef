"""The error in a decoded update, and its split into compression and channel."""

import math

import numpy as np
import pytest

from analysis.figures.gallery import drawings
from learning import Cost, Reception

# E|u₁| for a direction in the default circuit's 16 dimensions.
M = math.gamma(8) / math.gamma(8.5) / math.sqrt(math.pi)
QUICK = {"learning.rounds": 40, "learning.trainer.steps": 1}


@pytest.mark.parametrize(("signs", "p"), [(4, 0.0), (16, 0.3)])
def test_the_errors_of_signs_follow_the_closed_form(train, signs, p):
    uplink = {"encoding": "update", "directions": signs, "pooled": False}
    run = train({**QUICK, "learning.uplink": uplink, "network.link.depolarizing": p})
    compression = 1 / (signs * M**2) - 1
    whole = 1 / (signs * (1 - p) ** 2 * M**2) - 1
    parts = {"decoding": whole, "compression": compression, "channel": whole - compression}
    for name, expected in parts.items():
        squares = (run.clients[f"{name}_error"] / run.clients["client_drift"]) ** 2
        assert squares.mean() == pytest.approx(expected, abs=4 * squares.sem() + 1e-12)
    learning = run.summary["learning"]
    for name, expected in zip(("", "_compression", "_channel"), parts.values(), strict=True):
        errors = run.rounds[f"update{name}_error"]
        assert learning[f"mean_update{name}_error"] == pytest.approx(errors.mean())
        assert (errors**2).mean() == pytest.approx(expected, abs=4 * (errors**2).sem() + 1e-12)
    assert "update_error" in [drawing.name for drawing in drawings(run, every=False)]


class Halving:
    """Sends half of the change, which the link shrinks further. It counts its messages."""

    def __init__(self):
        self.messages = 0

    def cost(self, periods, round_number):
        return Cost.of_teleporting(1)

    def transmit(self, message, paulis, generator):
        self.messages += 1
        change = message.parameters - message.sender_reference
        return Reception(parameters=message.receiver_reference + paulis[0, 0] * change / 2)


def test_an_encoding_of_ones_own_is_split_too_and_sees_each_message_once(train):
    encoding = Halving()
    rounds = train({"learning.uplink": encoding, "learning.model": "logistic"}).rounds
    assert np.allclose(rounds["update_compression_error"], 0.5)
    assert np.allclose(rounds["update_channel_error"], 0.09 / 2)  # F = 1 − 3 × 0.12/4
    assert np.allclose(rounds["update_error"], 0.5 + 0.09 / 2)
    assert encoding.messages == 9


class Shrinking(Halving):
    def transmit(self, message, paulis, generator):
        self.messages += 1
        change = message.parameters - message.sender_reference
        return Reception(parameters=message.receiver_reference + change / self.messages)


def test_what_an_encoding_remembers_is_not_taken_for_the_channels_error(train):
    rounds = train({"learning.uplink": Shrinking()}).rounds
    assert (rounds["update_channel_error"] == 0).all()
    assert (rounds["update_compression_error"] > 0).all()


def test_a_classical_upload_has_no_error(train):
    assert train({"learning.uplink": "classical"}).summary["learning"]["mean_update_error"] == 0
