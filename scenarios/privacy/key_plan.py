"""How much key masked sums will make, what that will cost, and how many rounds the limits allow."""

import functools
import math
from bisect import bisect_left
from dataclasses import dataclass, field

from learning.privacy.graphs import Edge
from learning.privacy.masks import SEED_BITS
from netsim.keys import error_rates
from netsim.keys.store import processing_s, split_into_blocks
from scenarios.errors import SettingError
from scenarios.federation.forecast import Forecast
from scenarios.federation.schedules import Deadline
from scenarios.privacy.mask_graph import KeySettings, MaskGraph
from scenarios.privacy.plan import PrivatePlan
from scenarios.privacy.sharing import shared_time_s

EXCHANGE_BITS = 2 * 8 * (1184 + 1088)
"""ML-KEM-768's public key and ciphertext, each on its way to the server and on from there."""

_SHARE_BITS = SEED_BITS + 1
_TAG_BITS = 128
_SPARE_PAIRS = 1.08
"""Later blocks are sized for the errors seen, and may take so many times the pairs foreseen."""
_SPARE_TIME = 1.25
"""Under a time limit, key is made for the rounds that would fit if it took so much longer."""


@dataclass(kw_only=True)
class _KeyCost:
    """That of all the key for a training."""

    by_segment: dict[tuple[Edge, str], int] = field(default_factory=dict)
    """The pairs, by edge and by the name of the segment's route."""
    link_pairs: float = 0.0
    classical_bits: float = 0.0
    failure_probability: float = 0.0
    time_s: float = 0.0
    first_part: float = 1.0
    """The part of that time after which the first round has its key."""

    @property
    def pairs(self) -> int:
        return sum(self.by_segment.values())


class KeyPlan:
    """For a training that would be as `keyless` foresees, if it needed no key.

    Each client masks `round_bits` in a round, and `opening_bits` more in the first.
    """

    def __init__(
        self,
        plan: PrivatePlan,
        settings: KeySettings,
        keyless: Forecast,
        round_bits: int,
        opening_bits: int,
    ) -> None:
        self.plan, self.settings, self._keyless = plan, settings, keyless
        self._stop = plan.federation.settings.stop
        self._round_s = keyless.simulated_time_s / keyless.rounds
        self._groups = {name: group for group in plan.groups for name in group}
        self._cost = functools.cache(self._cost_for)
        if settings.has_seeds:
            round_bits, opening_bits = 0, SEED_BITS
        self.round_bits, self.opening_bits = round_bits, opening_bits
        """The key that each edge needs for those."""
        most_bits = opening_bits + keyless.rounds * round_bits
        self.graph = MaskGraph(plan, settings, split_into_blocks(most_bits, settings.block_bits)[1])
        self.rounds = self._rounds_within_limits()

    def stock(self, edge: Edge, rounds: int) -> int:
        """For how many of these an edge makes key: its expected use, and two deviations more."""
        uses = self._uses(edge, rounds)
        return max(1, min(rounds, math.ceil(uses + 2 * math.sqrt(uses * (1 - uses / rounds)))))

    def exchange_s(self, edge: Edge) -> float:
        """There and back between its ends, by way of the server."""
        return 2 * sum(self.plan.delays_s[name] for name in self.graph.ends(edge))

    def allowances(self) -> dict[tuple[Edge, str], int]:
        """Under `stop.pairs`, each segment's part of the budget."""
        if math.isinf(budget := self._budget(self.rounds)):
            return {}
        key = self._cost(self.rounds)
        whole = key.pairs
        return {each: int(budget * pairs / whole) for each, pairs in key.by_segment.items()}

    def forecast(self) -> Forecast:
        rounds, keyless, edges = self.rounds, self._keyless, self.graph.edges
        key, part = self._cost(rounds), rounds / keyless.rounds
        uses = sum(self._uses(edge, rounds) for edge in edges)
        share_bits = sum(unmasking_bits(2 * uses)) if self.settings.has_seeds else 0
        time_s = self._time_s(rounds, key.time_s)
        return Forecast(
            rounds=rounds,
            trainings=round(part * keyless.trainings),
            pairs=round(part * keyless.pairs + key.pairs),
            link_pairs=round(part * keyless.link_pairs + key.link_pairs),
            classical_bits=round(part * keyless.classical_bits + key.classical_bits + share_bits),
            simulated_time_s=time_s,
            more={
                "key_bits": round(uses * self.round_bits + len(edges) * self.opening_bits),
                "mask_edges": len(edges),
                "colluders": self.plan.promised_colluders,
                "key_wait_s": time_s - part * keyless.simulated_time_s,
                **self.failure(key.failure_probability),
            },
        )

    def failure(self, probability: float) -> dict[str, float]:
        """The figure for all blocks of key together. A key exchange has none."""
        figure = {"key_failure_probability": min(1.0, probability)}
        return figure if self.settings.uses_pairs else {}

    def _uses(self, edge: Edge, rounds: int) -> float:
        """In how many of these rounds both ends of an edge are expected to take part."""
        groups = {self._groups[name] for name in self.graph.ends(edge)}
        return rounds * math.prod(map(self.plan.attendance, groups))

    def _cost_for(self, rounds: int) -> _KeyCost:
        edges, settings, federation = self.graph.edges, self.settings, self.plan.federation
        if not settings.uses_pairs:
            time_s = max(map(self.exchange_s, edges))
            return _KeyCost(classical_bits=len(edges) * EXCHANGE_BITS, time_s=time_s)
        key, demands, first_pairs = _KeyCost(), [], 0
        for edge in edges:
            wanted = self.opening_bits + self.stock(edge, rounds) * self.round_bits
            blocks, bits = split_into_blocks(wanted, settings.block_bits)
            key.classical_bits += len(self.graph.relays(edge)) * blocks * bits
            for route in self.graph.segments(edge):
                assert route.estimate is not None
                size, path = self.graph.block(route.estimate, bits), route.estimate.path
                assert size is not None
                pairs = key.by_segment[edge, route.name] = blocks * size.pairs
                demands.append((path[0], path[-1], pairs))
                first_pairs += math.ceil((self.opening_bits + self.round_bits) / bits) * size.pairs
                key.link_pairs += pairs * route.estimate.link_pairs_per_pair
                key_error = float(error_rates(route.estimate.paulis)[1])
                key.classical_bits += blocks * size.classical_bits(size.pairs, key_error)
                key.failure_probability += blocks * size.failure_probability
                each_s = processing_s(
                    size, route.classical_delay_s or 0, settings.processing_rate_hz
                )
                key.time_s = max(key.time_s, blocks * each_s)
        key.time_s += shared_time_s(federation.network, demands, federation.settings.lanes)
        key.first_part = first_pairs / key.pairs
        return key

    def _rounds_within_limits(self) -> int:
        """So that no key is made for rounds that `stop.pairs` or `stop.time` rule out."""
        most, limit_s = self._keyless.rounds, self._stop.time_s or math.inf
        if self._stop.pairs is None and self._stop.time_s is None:
            return most

        def is_too_many(rounds: int) -> bool:
            key = self._cost(rounds)
            key_s = _SPARE_TIME * key.time_s
            last_start_s = max(key_s, self._time_s(rounds, key_s) - self._round_s)
            is_too_late = key_s > 0 and last_start_s > limit_s
            return is_too_late or _SPARE_PAIRS * key.pairs > self._budget(rounds)

        if rounds := bisect_left(range(1, most + 1), True, key=is_too_many):
            return rounds
        key, alone = self._cost(1), "the key for the first round alone"
        if (pairs := _SPARE_PAIRS * key.pairs) > self._budget(1):
            raise SettingError(("learning", "stop", "pairs"), f"{alone} needs {pairs:,.0f} pairs")
        if key.time_s > limit_s:
            raise SettingError(("learning", "stop", "time"), f"{alone} takes {key.time_s:.3g} s")
        return 1

    def _budget(self, rounds: int) -> float:
        """The pairs that so many rounds leave for key."""
        return (self._stop.pairs or math.inf) - self._keyless.pairs * rounds / self._keyless.rounds

    def _time_s(self, rounds: int, key_s: float) -> float:
        """Rounds follow the first block, or else keep pace with the blocks."""
        training_s, first_part = rounds * self._round_s, self._cost(rounds).first_part
        waiting_s = max(key_s * first_part, key_s - training_s * (1 - first_part))
        # Unless it must wait, the first round's training runs beside the making of key.
        waits = self.plan.scaling_bits or isinstance(self.plan.federation.schedule, Deadline)
        return training_s + max(0.0, waiting_s - (0.0 if waits else self._round_s))


def unmasking_bits(neighbours: float) -> tuple[int, int]:
    """What a client sends, and is sent, for its masks from seeds to be removable.

    For each neighbour it sends one sealed share and gets one. It is then told whether that one is
    in the sum, and answers with its share or else with their edge's seed.
    """
    sealed = _SHARE_BITS + _TAG_BITS
    return round(neighbours * (sealed + _SHARE_BITS)), round(neighbours * (sealed + 1))
