"""SeQUeNCe's JSON, in its `qconnections` and `qchannels` forms.

Its units are metres, dB/m and picoseconds, but seconds for a memory's coherence time.
"""

import math
import reprlib
from collections import defaultdict
from collections.abc import Iterator

from netsim.heralding import transmission
from netsim.topology.attributes import finite_number, name_at, records, whole_if_possible
from netsim.topology.graph import Attributes, Graph, TopologyError, assemble, some_of

HERALDING_DELAYS = 4
"""An attempt takes a request, a negotiation, its answer, and then the photons and their herald."""

# What SeQUeNCe takes where a file is silent.
_CLASSICAL_DISTANCE_M = 1000
_MEMORY_EFFICIENCY = 1.0
_DETECTOR_EFFICIENCY = 0.9
_METRES_PER_PS = 2e-4
_CHANNEL_PERIOD_PS = 12_500
"""Its quantum channels run at 80 MHz, whatever `frequency` a file gives them."""

_STRUCTURE = {"name", "type", "template", "node1", "node2", "source", "destination"}
_MEASUREMENT: Attributes = {"success_rate": {}, "detectors": {"efficiency": {}}}
_READ: Attributes = {
    "formalism": {},
    "nodes": dict.fromkeys(["memo_size", "gate_fidelity", "measurement_fidelity"]),
    "qconnections": dict.fromkeys(["distance", "attenuation"]),
    "qchannels": dict.fromkeys(["distance", "attenuation"]),
    "cconnections": dict.fromkeys(["distance", "delay"]),
    "cchannels": dict.fromkeys(["distance", "delay"]),
    "templates": {
        "encoding_type": {},
        "MemoryArray": dict.fromkeys(
            ["fidelity", "frequency", "efficiency", "coherence_time", "decoherence_errors"]
        ),
        "EntanglementSwapping": {"swapping_success_prob": {}},
        "SingleHeraldedBSM": _MEASUREMENT,
        "SingleAtomBSM": _MEASUREMENT,
    },
}
"""The keys that are read. A note names all others."""


class SequenceConfig:
    """A parsed file. Reading it gathers notes on whatever cannot be carried over."""

    def __init__(self, config: Attributes) -> None:
        self._config, self._templates = config, _section(config, "templates")
        self._notes: list[str] = []
        self._note = self._notes.append
        nodes = records(config, "nodes")
        self._stations = {name_at(n, "name"): n for n in nodes if n.get("type") == "BSMNode"}
        self._routers = [(name_at(n, "name"), n) for n in nodes if n.get("type") != "BSMNode"]
        self._memories = {name: self._part(each, "MemoryArray") for name, each in self._routers}
        self._delays_ps = _classical_delays(config)
        # Scripts often set the formalism outside the file. Single heralding works in no other.
        encodings = [t.get("encoding_type") for t in self._templates.values() if type(t) is dict]
        implied = "bell_diagonal" if "single_heralded" in encodings else None
        self._is_bell_diagonal = config.get("formalism", implied) == "bell_diagonal"

    def graph(self) -> Graph:
        """The routers and their links, with the hardware that the file states as `settings`."""
        nodes = [(name, {"settings": self._router(name, each)}) for name, each in self._routers]
        connections = [*records(self._config, "qconnections"), *self._joined_channels()]
        links = [self._link(each) for each in connections]
        graph = assemble(nodes, links)
        stated = {**self._config, "templates": list(self._templates.values())}
        unused = sorted(set(_unread(stated, _READ)))
        if self._delays_ps.keys() - {frozenset((a, b)) for a, b, _ in links}:
            unused.append("classical channels that do not run along a link")
        if unused:
            self._note(f"Not used from the topology's file: {some_of(unused, 30)}.")
        graph.graph["notes"] += dict.fromkeys(self._notes)
        return graph

    def _part(self, user: Attributes, key: str) -> Attributes:
        """What the template of a node or a connection has under `key`."""
        if not user.get("template"):
            return {}
        if (name := name_at(user, "template")) not in self._templates:
            raise TopologyError(f"there is no template called {name!r}")
        return _section(_section(self._templates, name), key)

    def _router(self, name: str, router: Attributes) -> Attributes:
        stated = {
            "memories": router.get("memo_size"),
            "gate_fidelity": router.get("gate_fidelity"),
            "measurement_fidelity": router.get("measurement_fidelity"),
            "swap_success": self._part(router, "EntanglementSwapping").get("swapping_success_prob"),
        }
        known = {key: whole_if_possible(each) for key, each in stated.items() if each is not None}
        return known | self._decay(self._memories[name])

    def _decay(self, memory: Attributes) -> dict[str, object]:
        if "coherence_time" not in memory:
            return {}
        time_s = finite_number(memory["coherence_time"], "a template's coherence_time")
        if time_s <= 0:
            return {"coherence_time": None}
        if not self._is_bell_diagonal:
            self._note(
                f"The file's coherence_time of {time_s:g} s is not used: outside the bell_diagonal "
                "formalism, SeQUeNCe discards a pair after that time and does not let it decay. "
                "Set network.swapping.cutoff for that, or network.node.coherence_time for decay."
            )
            return {}
        errors = memory.get("decoherence_errors") or [1 / 3] * 3
        if not isinstance(errors, list) or len(errors) != 3:
            raise TopologyError(f"decoherence_errors is {errors!r}; expected three shares")
        x, y, z = (_amount({}, "decoherence_errors", share) for share in errors)
        if not math.isclose(x, y, abs_tol=0.011) or z < x - 0.011:
            self._note(f"The file's decoherence_errors {errors} are taken as three equal shares.")
            x = z = 1 / 3
        # SeQUeNCe gives the mean time between Pauli errors. Equal shares of X, Y and Z depolarize,
        # and what Z has beyond them dephases.
        decay: dict[str, object] = {"coherence_time": f"{time_s / (4 * x)!r} s" if x else None}
        return decay | ({"dephasing_time": f"{time_s / (2 * (z - x))!r} s"} if z > x else {})

    def _joined_channels(self) -> Iterator[Attributes]:
        """Each station with the two channels that lead to it, in the form of a `qconnection`."""
        arriving = defaultdict(list)
        for channel in records(self._config, "qchannels"):
            arriving[name_at(channel, "destination")].append(channel)
        for station, halves in arriving.items():
            if station not in self._stations or len(halves) != 2:
                raise TopologyError(
                    f"{len(halves)} qchannels lead to {station!r}; "
                    "expected two, from routers to a node of type BSMNode"
                )
            near_m, far_m = (_amount(half, "distance") for half in halves)
            near, far = (_amount(half, "attenuation") for half in halves)
            if not math.isclose(near_m, far_m):
                self._note("Where the two channels to a station differ, it is moved to the middle.")
            yield {
                "node1": name_at(halves[0], "source"),
                "node2": name_at(halves[1], "source"),
                "distance": near_m + far_m,
                "attenuation": near + (far - near) * (far_m / (near_m + far_m or 1)),
                "template": self._stations[station].get("template"),
            }

    def _link(self, fibre: Attributes) -> tuple[str, str, Attributes]:
        ends = name_at(fibre, "node1"), name_at(fibre, "node2")
        length_m, db_per_m = _amount(fibre, "distance"), _amount(fibre, "attenuation")
        station = self._part(fibre, "SingleHeraldedBSM") or self._part(fibre, "SingleAtomBSM")
        memories = [self._memories.get(end, {}) for end in ends]
        detectors = records(station, "detectors") or [{}, {}]
        chances = [_amount(each, "efficiency", _MEMORY_EFFICIENCY) for each in memories]
        chances += [_amount(each, "efficiency", _DETECTOR_EFFICIENCY) for each in detectors]
        # The geometric mean, over both photons, of the chance to be emitted and detected.
        efficiency = math.sqrt(math.prod(chances))

        settings: dict[str, object] = {"attenuation": f"{db_per_m!r} dB/m"}
        if fidelities := {_amount(each, "fidelity") for each in memories if "fidelity" in each}:
            settings["fidelity"] = min(fidelities)
        if "success_rate" in station:
            settings["bsm_success"] = _amount(station, "success_rate")
        if any("efficiency" in part for part in (*memories, *detectors)):
            settings["efficiency"] = efficiency
        delays_ps = self._delays_ps.get(frozenset(ends), [])
        if len(fidelities) > 1:
            self._note("Where a link's memories differ in fidelity, the lower one is used.")
        if len(set(delays_ps)) > 1:
            self._note("Where a link's classical channels differ in delay, their mean is used.")

        second_rounds = 0.0
        if delays_ps and not self._is_bell_diagonal:
            arrival = float(transmission(db_per_m * length_m / 2))
            second_rounds = _second_round_chance(min(efficiency, 1) * arrival)
        settings |= _timing(length_m, memories, delays_ps, second_rounds)
        return *ends, {"length_m": length_m, "settings": settings}


def _timing(
    length_m: float, memories: list[Attributes], delays_ps: list[float], second_rounds: float
) -> Attributes:
    """An attempt is a request and a round, which is repeated with the chance `second_rounds`."""
    rates_hz = (_amount(memory, "frequency", 0) for memory in memories)
    each_hz = min(filter(None, rates_hz), default=None)  # To SeQUeNCe, zero means no limit.
    if not delays_ps and not each_hz:
        return {"heralding_delays": HERALDING_DELAYS}
    delay_ps = sum(delays_ps) / len(delays_ps) if delays_ps else length_m / _METRES_PER_PS
    # A negotiation, its answer, the photons' flight to the middle, and their herald.
    round_ps = 2.5 * delay_ps + length_m / 2 / _METRES_PER_PS
    time_ps = max(
        delay_ps + (1 + second_rounds) * round_ps,
        HERALDING_DELAYS * delay_ps,  # The least that the `sequence` engine can run.
        (1 + second_rounds) * 1e12 / each_hz if each_hz else 0,
        _CHANNEL_PERIOD_PS,
    )
    return {"classical_delay": f"{delay_ps!r} ps", "attempt_time": f"{time_ps!r} ps"}


def _second_round_chance(detection: float) -> float:
    """Barrett–Kok goes on if exactly one detector clicks. A photon is seen with `detection`.

    Half of the attempts send one photon, and a quarter send two. SeQUeNCe sends each of those two
    to either detector, so they give one click if one is lost or both meet the same detector.
    """
    of_two = 2 * detection * (1 - detection) + detection**2 / 2
    return detection / 2 + of_two / 4


def _classical_delays(config: Attributes) -> dict[frozenset[str], list[float]]:
    delays_ps = defaultdict(list)
    forms = {"cconnections": ("node1", "node2"), "cchannels": ("source", "destination")}
    for form, ends in forms.items():
        for channel in records(config, form):
            # To SeQUeNCe a delay of zero means none given.
            delay_ps = _amount(channel, "delay", 0) or (
                _amount(channel, "distance", _CLASSICAL_DISTANCE_M) / _METRES_PER_PS
            )
            delays_ps[frozenset(name_at(channel, end) for end in ends)].append(delay_ps)
    return delays_ps


def _unread(stated: object, read: Attributes, path: str = "") -> Iterator[str]:
    """The dotted keys in `stated` that `read` does not have."""
    for record in stated if isinstance(stated, list) else [stated]:
        for key, value in record.items() if isinstance(record, dict) else ():
            if key not in read and key not in _STRUCTURE:
                yield path + key
            elif isinstance(inner := read.get(key), dict):
                yield from _unread(value, inner, "" if key == "templates" else f"{path}{key}.")


def _section(record: Attributes, key: str) -> Attributes:
    """The object under `key`, which may be absent."""
    if not isinstance(value := record.get(key, {}), dict):
        raise TopologyError(f"{key} is {reprlib.repr(value)}; expected an object")
    return value


def _amount(record: Attributes, key: str, default: object = None) -> float:
    ends = [record[end] for end in ("node1", "node2", "source", "destination") if end in record]
    what = f"the {key} of {ends or 'a template'}"
    if (amount := finite_number(record.get(key, default), what)) < 0:
        raise TopologyError(f"{what} is {amount:g}; expected 0 or more")
    return amount
