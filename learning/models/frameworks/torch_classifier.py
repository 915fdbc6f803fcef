"""What `from_torch` finds out about a module by trying it."""

from typing import Any

import numpy as np
import torch

from learning.models.frameworks.torch_layers import circuit_layers, with_fast_circuits
from learning.models.frameworks.torch_model import TorchClassifier, number_type, redrawn, seeded

_ONLY_RESHAPE = ("Squeeze", "Unsqueeze", "View", "Reshape", "Select")


def classifier_of(
    module: Any, shape: tuple[int, ...], feature_range: float, output: str | None, redraw: bool
) -> TorchClassifier:
    """The work of `from_torch`."""
    if not isinstance(module, torch.nn.Module):
        raise ValueError(f"expected a torch.nn.Module, not a {type(module).__name__}")
    if not any(each.requires_grad for each in module.parameters()):
        raise ValueError("the module has no weight to train")
    shape = shape or (_count_features(module),)
    fast = with_fast_circuits(module).cpu()
    try:
        with seeded(np.random.default_rng(0)), torch.enable_grad():
            outputs = fast.eval()(torch.rand(3, *shape, dtype=number_type(fast)))
    except RuntimeError as error:
        problem = f"the module fails on samples of `input_shape` {shape}: {error}"
        raise ValueError(problem) from error
    if not isinstance(outputs, torch.Tensor) or outputs.shape[:1] != (3,):
        raise ValueError("the module must give one tensor, with a row for each sample of a batch")
    outputs = outputs.reshape(3, -1)
    for layer in circuit_layers(fast):
        layer.finish_tracing()
    return TorchClassifier(
        # The module's own start would make the model another one each time that it is defined.
        module=redrawn(fast, np.random.default_rng(0)) if redraw else fast,
        input_shape=shape,
        outputs=outputs.shape[1],
        feature_range=feature_range,
        gives_logits=output == "logits" if output else not _are_probabilities(outputs),
        redraws=redraw,
    )


def _count_features(module: Any) -> int:
    """What the first layer with weights takes."""
    first = next(each for each in module.modules() if list(each.parameters(recurse=False)))
    if hasattr(first, "qnode_weights"):
        from learning.models.frameworks.qnodes import Tracer

        shapes = {name: tuple(each.shape) for name, each in first.qnode_weights.items()}
        return Tracer(first.qnode, shapes).count_features()
    for holder in (first, getattr(first, "neural_network", None)):
        for name in ("in_features", "num_features", "num_inputs"):
            if count := getattr(holder, name, None):
                return int(count)
    raise ValueError(
        f"cannot tell what a {type(first).__name__} takes; give `input_shape`, such as (1, 8, 8)"
    )


def _are_probabilities(outputs: Any) -> bool:
    """Several that sum to one, or a lone one from a sigmoid."""
    if outputs.shape[1] > 1:
        return bool((outputs >= 0).all() and ((outputs.sum(dim=1) - 1).abs() < 1e-5).all())
    step = outputs.grad_fn
    while step and step.name().startswith(_ONLY_RESHAPE):
        step = step.next_functions[0][0]
    return bool(step and step.name().startswith("Sigmoid"))
