"""What requests can expect under a policy, from a brief run of the whole network."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from netsim.arrays import Floats
from netsim.errors import NetworkError
from netsim.paths import steady_values
from netsim.paths.estimates import Estimate, of_sample
from netsim.paths.plan import Description, Plan
from netsim.paths.planning import Planner
from netsim.policies.settings import Policy
from netsim.requests import Request

Planned = Sequence[tuple[Plan, Request]]
Bounds = tuple[float, float] | None

_ENOUGH = ((1000, 0), (100, 100_000), (1, 1_000_000))
"""A sample ends at the first of these that it reaches: so many pairs a request, from so many link
pairs."""
_MOST_WAITS = 10_000
"""It has no pair in sight after so many of the waits that its routes' plans foresee."""


@dataclass
class _Sample:
    paulis: list[list[Floats]]
    counts: list[int]
    """Both are by request."""
    latest_s: float = 0.0
    link_pairs: int = 0
    waited_s: float = 0.0
    """In vain, if that ended it."""


def estimates_under(
    policy: Policy, network: Description, planned: Planned, during_s: Bounds
) -> list[Estimate | None]:
    """For endless requests that wait together. None for one that the policy does not serve.

    They share the cost in link pairs evenly. Raises NetworkError if it serves none.
    """
    for sample in _samples(policy, network, planned, during_s):
        mean = sum(sample.counts) / len(planned)
        if any(mean >= pairs and sample.link_pairs >= cost for pairs, cost in _ENOUGH):
            break
    if not any(sample.counts):
        raise NetworkError(
            f"alone, it got no pair from the policy {policy.name} in {sample.waited_s:.3g} s"
        )
    cost = sample.link_pairs / sum(sample.counts)
    return [
        of_sample(network, plan, request.source, n / sample.latest_s, cost, np.concatenate(rows))
        if n
        else None
        for (plan, request), n, rows in zip(planned, sample.counts, sample.paulis, strict=True)
    ]


def progress_under(
    policy: Policy, network: Description, planned: Planned
) -> tuple[float, list[int]]:
    """When requests that begin together get their last pair, and how many each then has.

    That is all of them, unless the policy stalls or the run grows long.
    """
    for sample in _samples(policy, network, planned, None):
        if sample.link_pairs >= _ENOUGH[-1][1]:
            break
    return sample.latest_s, sample.counts


def _samples(
    policy: Policy, network: Description, planned: Planned, during_s: Bounds
) -> Iterator[_Sample]:
    """One sample, again each time that it has grown, until no more pairs come."""
    from netsim.policies.handles import PolicyKernel, PolicyRequest  # loads numba

    planner = Planner(
        network, steady_values.between(*during_s) if during_s else steady_values.typical
    )
    kernel = PolicyKernel(network, policy, planner, seed=0)
    waiting = {
        at: PolicyRequest(kernel, each, plan.paths_from(each.source), pairs=each.pairs, now_s=0.0)
        for at, (plan, each) in enumerate(planned)
    }
    wait_s = max(policy.every_s or 0.0, *(plan.forecast.mean_s for plan, _ in planned))
    patience_s = min(network.max_wait_s, _MOST_WAITS * (wait_s + policy.delay_s))
    sample = _Sample([[] for _ in planned], [0] * len(planned))
    wanted = [request.pairs or math.inf for _, request in planned]
    while waiting and not sample.waited_s:
        for at, handle in waiting.items():
            count = sample.counts[at]
            handle.call_after(int(min(count // 2 + 1, wanted[at] - count)), math.inf)
        kernel.advance(sample.latest_s + patience_s)
        before = sum(sample.counts)
        for at, handle in [*waiting.items()]:
            times_s, paulis = handle.take()
            sample.paulis[at].append(paulis)
            sample.counts[at] += len(times_s)
            sample.latest_s = max([sample.latest_s, *times_s[-1:].tolist()])
            if sample.counts[at] == wanted[at]:
                waiting.pop(at).withdraw(kernel.loop.stop_s)
        if sum(sample.counts) > before:
            links = kernel.links.records
            sample.link_pairs = sum(links[at].pairs for at in kernel.link_index.values())
        else:
            sample.waited_s = min(patience_s, kernel.loop.stop_s)
        yield sample
