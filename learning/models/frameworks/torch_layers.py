"""PyTorch layers on the fast back end, in place of `TorchLayer` and `TorchConnector`."""

import copy
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from learning.arrays import Floats
from learning.models.frameworks.circuit_function import CircuitFunction
from learning.models.frameworks.plain_torch import plain_outputs
from learning.models.interface import IDEAL, Processor
from learning.models.periods import weight_periods
from learning.models.traced import MeasuredCircuit


@dataclass
class Execution:
    """One pass through a module: where its circuits run, and how often each has."""

    processor: Processor
    generator: np.random.Generator
    circuits: Counter[CircuitFunction] = field(default_factory=Counter)


Tracing = Callable[[int], tuple[list[MeasuredCircuit], tuple[int, ...]]]
"""For a number of inputs: a layer's circuits, and the shape of one sample's outputs."""


class CircuitLayer(torch.nn.Module):  # type: ignore[misc]
    """It has the `weights` of the layer that it replaces, under the same names.

    It calls `trace` when inputs arrive, since only then is their number known.
    """

    def __init__(self, weights: dict[str, Any], trace: Tracing, first_range: tuple[float, float]):
        super().__init__()
        for name, weight in weights.items():
            self.register_parameter(name, weight)
        self.execution: Execution | None = None
        self._trace: Tracing | None = trace
        self._names, self._first_range = list(weights), first_range
        self._circuits: dict[int, list[MeasuredCircuit]] = {}
        self._functions: dict[tuple[int, bool], list[CircuitFunction]] = {}

    def finish_tracing(self) -> None:
        """Let go of the other framework's objects, so that only plain data is left to copy."""
        self._trace, self._functions = None, {}

    def reset_parameters(self) -> None:
        """As the replaced layer draws its weights by default."""
        for weight in self.parameters():
            torch.nn.init.uniform_(weight, *self._first_range)

    @property
    def periods(self) -> dict[Any, Floats]:
        """Those of each tensor of weights."""
        weights = [self.get_parameter(name) for name in self._names]
        if len(self._circuits) != 1:
            return {}
        [[circuit, *_]] = self._circuits.values()
        ends = np.cumsum([each.numel() for each in weights], dtype=int)
        return dict(zip(weights, np.split(weight_periods(circuit.classifier), ends), strict=False))

    def forward(self, inputs: Any) -> Any:
        if (width := inputs.shape[-1]) not in self._circuits:
            if not self._trace:
                raise ValueError(f"a circuit got {width} inputs, which it was not traced for")
            self._circuits[width], self._shape = self._trace(width)
        rows, circuits = inputs.reshape(-1, width), self._circuits[width]
        weights = [getattr(self, name) for name in self._names]
        if torch.compiler.is_exporting():
            flat = torch.cat([rows.new_zeros(0), *(each.flatten() for each in weights)])
            parts = [plain_outputs(each, rows, flat) for each in circuits]
            outputs = torch.stack(parts).sum(dim=0).to(rows.dtype)
        else:
            if (key := (width, rows.requires_grad)) not in self._functions:
                self._functions[key] = [CircuitFunction(c, rows.requires_grad) for c in circuits]
            execution = self.execution or Execution(IDEAL, np.random.default_rng(0))
            outputs = _RunCircuits.apply(self._functions[key], execution, rows, *weights)
        return outputs.reshape((*inputs.shape[:-1], *self._shape))


class _RunCircuits(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(
        context: Any, functions: list[CircuitFunction], on: Execution, rows: Any, *weights: Any
    ) -> Any:
        inputs = rows.detach().numpy().astype(float)
        flat = np.concatenate([np.empty(0), *(each.detach().numpy().ravel() for each in weights)])
        context.given = functions, on, inputs, flat, weights
        on.circuits.update(dict.fromkeys(functions, len(inputs)))
        outputs = sum(each.outputs(inputs, flat, on.processor, on.generator) for each in functions)
        return torch.from_numpy(np.ascontiguousarray(outputs)).to(rows.dtype)

    @staticmethod
    def backward(context: Any, by_outputs: Any) -> tuple[Any, ...]:
        functions, on, inputs, flat, weights = context.given
        on.circuits.update({each: each.shifted_circuits * len(inputs) for each in functions})
        given = inputs, flat, by_outputs.numpy().astype(float), on.processor, on.generator
        by_inputs, by_weights = map(sum, zip(*(f.slopes(*given) for f in functions), strict=True))
        parts = torch.from_numpy(by_weights).split([each.numel() for each in weights] or 1)
        shaped = (part.view(each.shape) for part, each in zip(parts, weights, strict=False))
        return None, None, torch.from_numpy(by_inputs), *shaped


def with_fast_circuits(module: Any) -> Any:
    """A copy of `module`, with a `CircuitLayer` for each of its quantum layers."""
    copies: dict[int, Any] = {}
    for layer in module.modules():
        kinds: dict[str, Any] = {kind.__name__: kind for kind in type(layer).__mro__}
        for name, replacement in (("TorchLayer", _for_qnode), ("TorchConnector", _for_network)):
            if name in kinds:
                if type(layer).forward is not kinds[name].forward:
                    raise ValueError(
                        f"{type(layer).__name__} changes the `forward` of {name}; "
                        f"write it as a module that holds a plain {name}"
                    )
                copies[id(layer)] = replacement(layer, copies)
    return copy.deepcopy(module, copies)


def circuit_layers(module: Any) -> list[CircuitLayer]:
    return [layer for layer in module.modules() if isinstance(layer, CircuitLayer)]


def _for_qnode(layer: Any, copies: dict[int, Any]) -> CircuitLayer:
    from learning.models.frameworks.qnodes import Tracer

    weights = copy.deepcopy(layer.qnode_weights, copies)
    tracer = Tracer(layer.qnode, {name: tuple(each.shape) for name, each in weights.items()})
    kind = next((each.dtype for each in weights.values()), torch.float32)

    def trace(width: int) -> Any:
        circuits = tracer.circuits(width, lambda values: torch.tensor(values, dtype=kind))
        return circuits, () if tracer.gives_one_number else (-1,)

    return CircuitLayer(weights, trace, (0, 2 * np.pi))


def _for_network(layer: Any, copies: dict[int, Any]) -> CircuitLayer:
    from learning.models.frameworks.qiskit_networks import network_circuits

    network = layer.neural_network

    def trace(width: int) -> Any:
        if width != network.num_inputs:
            raise ValueError(f"a TorchConnector takes {network.num_inputs} inputs, not {width}")
        return network_circuits(network), tuple(network.output_shape)

    weights = {"weight": copy.deepcopy(layer.weight, copies)}
    replacement = CircuitLayer(weights, trace, (-1, 1))
    # A connector's state holds its weights under both names.
    replacement.register_parameter("_weights", weights["weight"])
    return replacement
