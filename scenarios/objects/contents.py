"""What a user's object holds: a digest of its data, and the definitions of its own parts.

This does not follow what the object's code reads from elsewhere, which no program can list. The
rule's `version` speaks for that.
"""

import functools
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from scenarios.objects.source_files import is_instance, provenance

_PYTHONS_OWN = ("_abc_impl", "__repr__")


class _StandIn:
    """Takes an object's place in a copy that holds only plain data."""


class _Copier(pickle.Unpickler):
    def persistent_load(self, members: object) -> object:
        return members


class Contents(pickle.Pickler):
    """joblib hashes data alike in every process, but takes no lambda and no notebook's class."""

    def __init__(self, value: object) -> None:
        import joblib

        # Older protocols make a bytearray by calling its class, for which a stand-in would come.
        super().__init__(plain := io.BytesIO(), protocol=5)
        self.definitions: list[object] = []
        """The user's own functions, classes and modules among the object's parts."""
        self.dump(value)
        plain.seek(0)
        self.digest: str = joblib.hash(_Copier(plain).load(), hash_name="sha1")

    def persistent_id(self, value: Any) -> object:
        """joblib puts a set in order, but not a frozen one, whose order differs by process."""
        return set(value) if type(value) is frozenset else None

    def reducer_override(self, value: Any) -> Any:
        if value is _StandIn:
            return NotImplemented
        return _StandIn, (), {"parts": list(self._parts(value))}

    def _parts(self, value: Any) -> Iterator[object]:
        if isinstance(value, FunctionType | type | ModuleType):
            yield from self._definition(value)
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_consts, value.co_names)
        elif isinstance(value, property):
            yield value.fget
        elif type(value) is np.ndarray and not value.dtype.hasobject:
            yield from (str(value.dtype), value.shape, value.tobytes())
        elif is_instance(value, "torch", "Tensor"):
            # Its own pickle holds an address in memory.
            yield from (value.detach().numpy(), value.requires_grad)
        elif is_instance(value, "qiskit", "QuantumCircuit"):
            yield _circuit(value)
        elif hasattr(value, "__dict__") and (inner := _wrapped(value)):
            yield inner
        else:
            yield from (type(value), _state(value))

    def _definition(self, value: Any) -> Iterator[object]:
        module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
        yield getattr(value, "__qualname__", value.__name__)
        if isinstance(value, FunctionType):
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # The name has no value yet.
                    yield cell.cell_contents
        if module and provenance(module) != "user":
            package = sys.modules.get(module.__name__.partition(".")[0])
            yield from (module.__name__, str(getattr(package, "__version__", "")))
            return
        self.definitions.append(value)
        if isinstance(value, FunctionType):
            yield from (value.__code__, value.__defaults__, value.__kwdefaults__, vars(value))
        elif isinstance(value, type):
            yield value.__bases__
            yield {
                name: member
                for name, member in vars(value).items()
                if name not in _PYTHONS_OWN and (name[:2] != "__" or type(member) is FunctionType)
            }


def _wrapped(value: object) -> object:
    """The function inside a decorator, such as numba's or a cache."""
    if isinstance(value, functools.cached_property):
        return value.func
    is_decorator = isinstance(value, staticmethod | classmethod) or "__wrapped__" in vars(value)
    return value.__wrapped__ if is_decorator else None  # type: ignore[attr-defined]


def _state(value: object) -> object:
    """What a pickle would hold, without cached properties, which merely using an object fills."""
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # Such as a lock or an open file.
        return getattr(value, "__dict__", None)
    if isinstance(reduced, str):
        return reduced
    make, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if isinstance(state, dict):
        state = {
            key: each
            for key, each in state.items()
            if not isinstance(getattr(type(value), str(key), None), functools.cached_property)
        }
    return make, arguments, state, list(items or ()), list(pairs or ())


def _circuit(circuit: Any) -> list[object]:
    """What a Qiskit circuit does, without the random ids of its parameters and gates."""
    from qiskit.circuit import ParameterExpression

    steps = [
        [
            [circuit.find_bit(bit).index for bit in (*step.qubits, *step.clbits)],
            [str(each) if isinstance(each, ParameterExpression) else each for each in step.params],
            step.name if step.is_standard_gate() else _gate(step.operation),
        ]
        for step in circuit.data
    ]
    layout = circuit.layout.final_index_layout() if circuit.layout else None
    names = [parameter.name for parameter in circuit.parameters]
    return [circuit.num_qubits, layout, str(circuit.global_phase), names, steps]


def _gate(operation: object) -> object:
    """A gate of the user's own counts by its definition, since its name holds a counter."""
    definition = getattr(operation, "definition", None)
    return operation if definition is None else definition
