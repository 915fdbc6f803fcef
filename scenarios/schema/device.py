"""The `device` section: a client's quantum processor."""

from importlib.util import find_spec
from typing import Annotated, Any

from pydantic import (
    Field,
    create_model,
    model_validator,
)

from analysis.units import split_unit
from scenarios.devices import DEVICE_DRIFTS, Device
from scenarios.errors import SettingError, blame
from scenarios.schema.base import Overlay, Section
from scenarios.schema.derived import DerivedSection, form, keys_of
from scenarios.schema.drift import drift_keys

_DRIFT = create_model(
    "DeviceDrift",
    __base__=Section,
    __doc__="How a processor changes with simulated time.",
    **drift_keys(Device, DEVICE_DRIFTS),
)
_CALIBRATED = {"one_qubit_error", "two_qubit_error", "readout_error", "gate_time", "shot_time"}


@keys_of(Device)
class DeviceSection(DerivedSection):
    """Each client's processor. By default it is free of errors."""

    drift: Annotated[Section, form(_DRIFT)] = Field(default_factory=_DRIFT)

    @model_validator(mode="before")
    @classmethod
    def _fill_in_a_fake_device(cls, given: Any) -> Any:
        """A stored scenario then has the figures, and runs again without IBM's package."""
        keys = {"kind": given} if isinstance(given, str) else given
        is_named = isinstance(keys, dict) and isinstance(keys.get("kind"), str)
        if is_named and not keys.keys() >= _CALIBRATED:
            return _medians(keys["kind"], () if isinstance(given, str) else ("kind",)) | keys
        return keys

    def build(self, seed: int, client: str) -> Device:
        drifts = {name: spec.build() for name, spec in self.drift if spec is not None}
        device: Device = self.make(seed=seed, client=client, drift=drifts)
        return device


class DeviceChanges(Overlay, DeviceSection):
    """Keys of `device`. Each one that is given replaces the common value as a whole."""


def _medians(name: str, key: tuple[str, ...]) -> dict[str, object]:
    """As a file would give them, to four digits."""
    if not name.startswith("fake_"):
        raise SettingError(key, "expected a fake device such as fake_manila, or a mapping of keys")
    if find_spec("qiskit_ibm_runtime") is None:
        raise SettingError(key, "needs qiskit-ibm-runtime: pip install '.[ibm]' in qfedsim's clone")
    from learning.models.ibm import fake_medians

    with blame(*key):
        medians = fake_medians(name)
    keys: dict[str, object] = {}
    for field, value in medians._asdict().items():
        (written, unit), rounded = split_unit(field), float(f"{value:.4g}")
        keys[written] = unit.format(rounded) if unit else rounded
    return keys
