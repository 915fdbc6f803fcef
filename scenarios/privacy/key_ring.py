"""The clients' key stores on the clock: kept stocked in the background, and drawn on by rounds."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

import simpy

from analysis import RunWriter
from learning.arrays import Floats
from learning.federation.qos import CLASSICAL_LINK, LinkReading, pooled, read_exactly
from learning.privacy.graphs import Edge
from learning.privacy.masks import SEED_BITS, EdgeKeys, KeyBits, expanded
from netsim.keys import KeyBlock, KeyStore, RelayedKey
from netsim.keys.store import BUDGET_SPENT
from scenarios.federation.assignments import Row
from scenarios.federation.courier import Courier, Waiting
from scenarios.privacy.key_plan import EXCHANGE_BITS, KeyPlan
from scenarios.privacy.mask_graph import MAX_CLIENTS
from scenarios.privacy.rounds import LinkReadings
from scenarios.routes import Route

_PAIRS_READ_FOR_QOS = 4096
"""Of each request's pairs, at most about so many, evenly spread."""
_EDGES_AT_ONCE = 200
"""More would hardly make key sooner, and would all hold their pairs in the computer's memory."""
_EDGES_FOR_EACH_TEST = 16
"""Of so many edges that are making key, one more must end before the graph is tested again."""


@dataclass
class _Supply:
    """One edge's key, and the state of its making."""

    store: KeyStore | RelayedKey
    making: bool = False
    failure: str | None = None
    """Why its last try gave no key. Rounds do not wait for such an edge."""
    failures: int = 0
    retry_round: int = 0
    bits_made: int = 0
    link: LinkReading = CLASSICAL_LINK
    """That of the pairs behind its last block. Without pairs, all edges are alike."""
    seconds_a_bit: float = 1e-6

    def row(self, time_s: float, event: str, bits: int) -> Row:
        return {
            "time_s": time_s,
            "from": self.store.source,
            "to": self.store.target,
            "event": event,
            "bits": bits,
            "stored_bits": self.store.available,
        }


class KeyRing:
    def __init__(self, keys: KeyPlan, courier: Courier, writer: RunWriter) -> None:
        self._keys, self._graph, self._has_seeds = keys, keys.graph, keys.settings.has_seeds
        self._courier, self._env, self._writer = courier, courier.env, writer
        self._allowances, self._round, self._sums = keys.allowances(), 1, 0
        self.everyone = range(len(keys.plan.names))
        self.round_bits, self.extra_bits = keys.round_bits, keys.opening_bits
        """The key that each edge needs for every round, and beyond that for the next sum."""
        self.failure_probability = 0.0
        """The sum over all blocks so far, lost ones included."""
        self._supplies: dict[Edge, _Supply] = {}
        self._seeds: dict[Edge, KeyBits] = {}
        """An edge's one key lasts for good. Each sum's seed is derived from it."""
        self._known_safe: tuple[set[int], list[Edge]] | None = None
        self._quality = lru_cache(MAX_CLIENTS)(self._pooled)
        self._changed, self._changes_awaited = self._env.event(), 0
        self._turns = simpy.Resource(self._env, _EDGES_AT_ONCE)
        # In this order, edges whose turns come together seldom share a client.
        for edge in sorted(self._graph.edges, key=lambda ends: ends[1] - ends[0]):
            self._add(edge)

    @property
    def stores(self) -> list[KeyStore | RelayedKey]:
        return [supply.store for supply in self._supplies.values()]

    def expect(self, round_bits: int, extra_bits: int) -> None:
        """The lengths of the messages to come. A seed serves for any."""
        if not self._has_seeds:
            self.round_bits, self.extra_bits = round_bits, extra_bits

    def gather(
        self, clients: Collection[int], round_number: int, alarm: simpy.Event, *, most: bool = False
    ) -> Waiting[set[int]]:
        """Wait until all or `most` of the clients hold key, none is to be had, or `alarm` rings.

        Gives those who can then hide their updates together, who may be none.
        """
        self._round = round_number
        while not self._hides(clients):
            is_enough = most and 2 * len(self._cohort(clients)) > len(clients)
            if is_enough or alarm.processed or not self._expects_key(clients):
                return self._cohort(clients)
            # Testing a large graph after every block would take longer than making its key.
            self._changes_awaited = self._pending(clients) // _EDGES_FOR_EACH_TEST
            self._changed = self._env.event()
            yield self._changed | alarm
        return set(clients)

    def take(self, cohort: Collection[int], bits: int) -> EdgeKeys:
        """From each of the cohort's edges that holds enough: fresh `bits`, or a fresh seed."""
        edges = self._stocked(cohort)
        if not self._has_seeds:
            return self._take(edges, bits)
        self._seeds |= self._take([edge for edge in edges if edge not in self._seeds], SEED_BITS)
        self._sums += 1
        return {edge: expanded(self._seeds[edge], self._sums, SEED_BITS) for edge in edges}

    def quality(self, cohort: Collection[int], bits: int) -> LinkReadings:
        """By client, the pairs behind its key, and the mean time that so many bits of it took."""
        edges: dict[int, list[Edge]] = {client: [] for client in cohort}
        for edge in self._stocked(cohort):
            for end in edge:
                edges[end].append(edge)
        names = self._keys.plan.names
        return {names[client]: self._quality(bits, *own) for client, own in edges.items()}

    def shortage(self, client: int) -> str:
        """Why a client was left out."""
        for edge, supply in self._supplies.items():
            if client in edge and supply.failure:
                return f"no key with {self._keys.plan.names[sum(edge) - client]}: {supply.failure}"
        return "too few of the round's clients held key with it"

    @property
    def budget_is_spent(self) -> bool:
        """Whether the budget has left too few edges for most clients to be summed."""
        if not self._allowances:
            return False
        paid_for = self._round < self._keys.rounds
        left = [
            edge
            for edge, supply in self._supplies.items()
            if self._has_key(edge) or (paid_for and supply.failure != BUDGET_SPENT)
        ]
        return 2 * len(self._graph.safe_cohort(self.everyone, left)) <= len(self.everyone)

    def restock(self, clients: Collection[int], round_number: int) -> None:
        """Start to make key between these clients wherever it is too little for that round."""
        for edge in self._lacking(clients):
            supply = self._supplies[edge]
            if not supply.making and supply.retry_round <= round_number:
                self._start(edge, round_number)

    def stop(self) -> None:
        self._turns.queue.clear()
        for store in self.stores:
            store.stop()

    def _expects_key(self, clients: Collection[int]) -> bool:
        """Whether key that these clients lack is on its way, on new edges if need be."""
        self.restock(clients, self._round)
        if self._pending(clients):
            return True
        if self._allowances:
            return False
        # New edges join up the clients, but for any whose every edge has failed.
        working = [e for e, each in self._supplies.items() if not each.failure or self._has_key(e)]
        members = set(clients).intersection(end for edge in working for end in edge)
        added = self._graph.repairs(members, self._stocked(members), ruled_out=self._supplies)
        for edge in sorted(added or ()):
            self._add(edge)
        return bool(added)

    def _pending(self, clients: Collection[int]) -> int:
        """How many edges between these clients are making key that they lack."""
        lacking = (self._supplies[edge] for edge in self._lacking(clients))
        return sum(supply.making and not supply.failure for supply in lacking)

    def _take(self, edges: Iterable[Edge], bits: int) -> EdgeKeys:
        keys = {edge: self._supplies[edge].store.take(bits) for edge in edges}
        rows = [self._supplies[edge].row(self._env.now, "used", bits) for edge in keys]
        self._writer.append("keys", rows)
        return keys

    def _add(self, edge: Edge) -> None:
        stores = [self._segment_store(edge, route) for route in self._graph.segments(edge)]
        if not stores:
            seed, engine = self._keys.plan.federation.seed, self._courier.engine
            stores = [KeyStore(self._env, engine, *self._graph.ends(edge), seed=seed)]
            self._courier.classical_bits["upload"] += EXCHANGE_BITS
        self._supplies[edge] = _Supply(RelayedKey(self._env, stores) if stores[1:] else stores[0])
        self._start(edge, self._round)

    def _segment_store(self, edge: Edge, route: Route) -> KeyStore:
        federation, settings = self._keys.plan.federation, self._keys.settings
        readings: list[LinkReading] = []
        assert route.request is not None
        return KeyStore(
            self._env,
            self._courier.engine,
            route.request.source,
            route.request.targets[0],
            seed=federation.seed,
            name=edge if self._graph.relays(edge) else (),
            expected=route.estimate.paulis if route.estimate else None,
            block_bits=settings.block_bits,
            security=self._graph.security,
            delay_s=route.classical_delay_s or 0.0,
            processing_rate_hz=settings.processing_rate_hz,
            lanes=federation.settings.lanes,
            most_pairs=self._allowances.get((edge, route.name)),
            turns=self._turns,
            is_awaited=lambda: not self._has_key(edge),
            on_pairs=lambda paulis: readings.append(_thinned_reading(paulis)),
            on_block=partial(self._note, edge, readings),
        )

    def _start(self, edge: Edge, round_number: int) -> None:
        rounds = self._keys.stock(edge, max(1, self._keys.rounds - round_number + 1))
        supply, wanted = self._supplies[edge], rounds * self.round_bits + self.extra_bits
        supply.making = True
        self._env.process(self._make(edge, wanted - supply.store.available))

    def _make(self, edge: Edge, bits: int) -> Waiting[None]:
        supply = self._supplies[edge]
        if isinstance(supply.store, KeyStore) and not self._keys.settings.uses_pairs:
            # The exchange is charged and not carried out: its seed is drawn at random.
            yield self._env.timeout(self._keys.exchange_s(edge))
            supply.store.bits_made += bits
        else:
            supply.failure = yield supply.store.make(bits)
        supply.making = False
        # Each try costs pairs, so a route that keeps failing is tried ever more rarely.
        supply.failures = supply.failures + 1 if supply.failure else 0
        supply.retry_round = self._round + 2**supply.failures // 2
        self._announce()

    def _note(self, edge: Edge, readings: list[LinkReading], block: KeyBlock) -> None:
        """Over relays, key arrives with the block of whichever segment lags behind."""
        supply = self._supplies[edge]
        if new_bits := supply.store.bits_made - supply.bits_made:
            supply.bits_made += new_bits
            supply.link, supply.failure = pooled(readings), None
            supply.seconds_a_bit = (block.end_s - block.start_s) / new_bits
            self._quality.cache_clear()
            self._announce()
        readings.clear()
        relayed_bits = new_bits * len(self._graph.relays(edge))
        self._courier.classical_bits["upload"] += block.classical_bits + relayed_bits
        self.failure_probability += block.size.failure_probability
        row = supply.row(self._env.now, "made" if block.secret_bits else "discarded", new_bits)
        row |= {"pairs": block.pairs, "error_x": block.error_x, "error_z": block.error_z}
        self._writer.append("keys", [row])

    def _announce(self) -> None:
        self._changes_awaited -= 1
        if self._changes_awaited <= 0 and not self._changed.triggered:
            self._changed.succeed()

    def _pooled(self, bits: int, *edges: Edge) -> tuple[LinkReading, float]:
        own = [self._supplies[edge] for edge in edges]
        return pooled([e.link for e in own]), bits * sum(e.seconds_a_bit for e in own) / len(own)

    def _hides(self, clients: Collection[int]) -> bool:
        graph = set(clients), self._stocked(clients)
        if graph != self._known_safe and not self._graph.hides_updates(*graph):
            return False
        self._known_safe = graph
        return True

    def _cohort(self, clients: Collection[int]) -> set[int]:
        return self._graph.safe_cohort(clients, self._stocked(clients))

    def _stocked(self, clients: Collection[int]) -> list[Edge]:
        return [*filter(self._has_key, filter(set(clients).issuperset, self._supplies))]

    def _lacking(self, clients: Collection[int]) -> list[Edge]:
        among = filter(set(clients).issuperset, self._supplies)
        return [edge for edge in among if not self._has_key(edge)]

    def _has_key(self, edge: Edge) -> bool:
        store = self._supplies[edge].store
        held = store.bits_made if self._has_seeds else store.available
        return held >= self.round_bits + self.extra_bits


def _thinned_reading(paulis: Floats) -> LinkReading:
    return read_exactly(paulis[:: math.ceil(len(paulis) / _PAIRS_READ_FOR_QOS)])
