"""The settings of links and nodes. Each section holds only what it changes."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    Field,
    create_model,
    model_validator,
)

from analysis.units import split_unit
from netsim.drift import Quantity
from netsim.hardware.link import (
    DERIVED_FROM,
    HERALDING_OF,
    LINK_DRIFTS,
    SAME_DRIFTS,
    Link,
    check_paulis,
)
from netsim.hardware.node import NODE_DRIFTS, Node
from netsim.parameters import Probability
from scenarios.errors import SettingError, blame
from scenarios.schema.base import Metres, Name, Overlay
from scenarios.schema.derived import DerivedSection, form, keys_of
from scenarios.schema.drift import drift_keys

TwoNames = Annotated[list[Name], Field(min_length=2, max_length=2)]


class Changes(Overlay, DerivedSection):
    """One layer of the settings of a link or a node."""

    ALTERNATIVES: ClassVar[tuple[tuple[tuple[str, ...], ...], ...]] = ()
    """Groups of keys that say the same thing in different ways."""

    @classmethod
    def rivals(cls, key: str) -> list[str]:
        """The keys that have no effect beside this one."""
        return [
            rival
            for ways in cls.ALTERNATIVES
            if any(key in way for way in ways)
            for way in ways
            if key not in way
            for rival in way
        ]

    def displaced(self) -> list[str]:
        """The inherited keys that this section's own settings put out of effect."""
        keys = [key for key, value in self.given.items() if value is not None]
        return [rival for key in keys for rival in self.rivals(key)]

    @model_validator(mode="after")
    def _says_each_thing_once(self) -> Self:
        keys = [key for key, value in self.given.items() if value is not None]
        for key in keys:
            for rival in self.rivals(key):
                if rival in keys:
                    raise SettingError((rival,), f"has no effect beside {key}; give one of the two")
        return self


class _Drifts(Changes):
    """How each value drifts. Null stops a drift that is inherited."""

    ALTERNATIVES = tuple(((one,), (other,)) for one, other in SAME_DRIFTS)


def _drift_section(kind: type, quantities: Mapping[str, Quantity]) -> Any:
    keys = drift_keys(kind, quantities)
    return create_model(f"{kind.__name__}Drift", __base__=_Drifts, __doc__=_Drifts.__doc__, **keys)


LinkDrift = _drift_section(Link, LINK_DRIFTS)
NodeDrift = _drift_section(Node, NODE_DRIFTS)


@keys_of(Link, without={"length_m"})
class LinkSettings(Changes):
    """The hardware of a link."""

    ALTERNATIVES = (
        (("depolarizing",), ("fidelity",), ("paulis",)),
        *(
            ((split_unit(name)[0],), tuple(split_unit(part)[0] for part in parts))
            for name, parts in DERIVED_FROM.items()
        ),
    )

    depolarizing: Probability = 0.0
    """p, where a fresh pair is (1 − p)Φ+ + p·I/4. Errors of heralding come on top."""
    fidelity: Annotated[float, Field(ge=LINK_DRIFTS["fidelity"].low, le=1)] | None = None
    """The fidelity of a fresh Werner pair, in place of `depolarizing`."""
    paulis: Annotated[list[Probability], Field(min_length=4, max_length=4)] | None = None
    """A fresh pair's probabilities of no error and of X, Y and Z, in place of `depolarizing`."""
    drift: Annotated[Changes, form(LinkDrift)] = Field(default_factory=LinkDrift)

    def displaced(self) -> list[str]:
        chosen = self.given.get("heralding")
        foreign = [key for key, scheme in HERALDING_OF.items() if chosen not in (None, scheme)]
        return super().displaced() + foreign

    @model_validator(mode="after")
    def _paulis_sum_to_one(self) -> Self:
        if self.paulis is not None:
            with blame("paulis"):
                check_paulis(self.paulis)
        return self


@keys_of(Node)
class NodeSettings(Changes):
    """The hardware of a node."""

    drift: Annotated[Changes, form(NodeDrift)] = Field(default_factory=NodeDrift)


class LinkEntry(LinkSettings):
    """One link, with the settings in which it differs from `link`."""

    between: TwoNames
    """Its two nodes."""
    length: Metres | None = None
    """Its length. Needed unless the topology gives one."""


class NodeEntry(NodeSettings):
    """One node, with the settings in which it differs from `node`."""

    name: Name
    """The node."""
