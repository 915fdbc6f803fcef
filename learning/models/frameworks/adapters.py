"""The ways in for models from PennyLane and PyTorch."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from learning.models.frameworks.torch_model import TorchClassifier
    from learning.models.traced import TracedModel


def from_pennylane(
    qnode: Any, weight_shapes: Mapping[str, int | Sequence[int]], *, features: int | None = None
) -> TracedModel:
    """Trace a PennyLane QNode, and give a value for `learning.model` on the fast back end.

    Args:
        qnode: It takes one sample and its weights, and returns `expval`s or one `probs`.
        weight_shapes: The shape of each argument that holds weights, as for a `TorchLayer`.
        features: How many it takes. By default, as many as it uses.

    Raises:
        ValueError: If an operation cannot be traced. The message names it.
    """
    _require("pennylane")
    from learning.models.frameworks.qnodes import Tracer
    from learning.models.traced import TracedModel

    if features is not None and features < 1:
        raise ValueError(f"features is {features}; allowed: 1 or more")
    tracer = Tracer(qnode, weight_shapes)
    features = features or tracer.count_features()
    circuit, *others = tracer.circuits(features)
    if others:
        raise ValueError(
            "the QNode measures a wire in more than one basis, which takes several circuits; "
            "put it in a TorchLayer, and use `from_torch`"
        )
    if not circuit.classifier.weight_count:
        raise ValueError("the QNode has no weights to train")
    name = getattr(qnode.func, "__name__", "QNode")
    return TracedModel(name=name, circuit=circuit, features=features, weight_shapes=tracer.shapes)


def from_torch(
    module: Any,
    *,
    input_shape: int | Sequence[int] | None = None,
    feature_range: float = 1.0,
    output: Literal["logits", "probabilities"] | None = None,
    redraw: bool = False,
) -> TorchClassifier:
    """Copy a PyTorch module, and give a value for `learning.model`.

    Each `TorchLayer` and `TorchConnector` in it runs on the fast back end. The result's method
    `state_dict(parameters)` turns a run's checkpoint into what `module` can load.

    Args:
        module: It takes a batch, and gives an output for each class, or one for two classes.
        input_shape: That of one sample. By default, what the first layer takes.
        feature_range: The module gets features from 0 to this.
        output: What it gives. By default logits, unless they sum to one or come from a sigmoid.
        redraw: Whether each seed draws new first weights, instead of those that the module has.

    Raises:
        ValueError: If a circuit cannot be traced, or the module fails on a trial batch.
    """
    _require("torch")
    from learning.models.frameworks.torch_classifier import classifier_of

    shape = tuple(input_shape) if isinstance(input_shape, Sequence) else (input_shape,)
    if input_shape is not None and not all(size and size >= 1 for size in shape):
        raise ValueError(f"input_shape is {input_shape}; allowed: sizes of 1 or more")
    if not 0 < feature_range < math.inf:
        raise ValueError(f"feature_range is {feature_range}; allowed: above 0")
    if output not in (None, "logits", "probabilities"):
        raise ValueError(f"output is {output!r}; allowed: logits, probabilities")
    return classifier_of(module, tuple(filter(None, shape)), feature_range, output, redraw)


def _require(extra: str) -> None:
    if find_spec(extra) is None:
        raise ImportError(f"this needs {extra}: pip install '.[{extra}]' in qfedsim's clone")
