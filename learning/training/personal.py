"""Weights that stay with each client, while the federation shares the rest."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from learning.arrays import Floats, Integers
from learning.geometry import Torus
from learning.training.interface import LocalProblem, LocalResult

_KEPT = "personal_weights"
"""Their name in a client's state."""


@dataclass(frozen=True, kw_only=True)
class PersonalWeights:
    """Those at `places` of a whole model with these `periods`, which starts from `initial()`.

    Servers, encodings and private sums see only the shared weights, as if they were the model.
    """

    places: Integers
    periods: Floats
    initial: Callable[[], Floats]

    def shared(self, whole: Floats) -> Floats:
        return np.delete(whole, self.places)

    def whole(self, shared: Floats, own: Floats) -> Floats:
        return np.insert(shared, self.places - np.arange(len(self.places)), own)

    @cached_property
    def first(self) -> Floats:
        """Those of a client that has not trained yet."""
        return self.initial()[self.places]

    def own(self, state: Mapping[str, Floats]) -> Floats:
        """Those of the client with this trainer's `state`."""
        return state.get(_KEPT, self.first)

    def mean(self, own: Floats, shares: Floats) -> Floats:
        """Of the clients' rows of `own`, with angles taken the short way from the largest's."""
        torus, base = Torus(self.periods[self.places]), own[shares.argmax()]
        return torus.exp(base, shares @ torus.log(base, own))

    def train(
        self,
        train: Callable[[Floats, LocalProblem, np.random.Generator], LocalResult],
        shared: Floats,
        problem: LocalProblem,
        generator: np.random.Generator,
    ) -> LocalResult:
        """`train` gets the whole model. The personal part of its result goes into the state."""
        # With the client's own values there, SCAFFOLD leaves the personal weights uncorrected.
        blank = np.zeros(len(self.periods))
        extras = {
            name: self.whole(vector, problem.state.get(name, blank)[self.places])
            if vector.shape == shared.shape
            else vector
            for name, vector in problem.extras.items()
        }
        start = self.whole(shared, self.own(problem.state))
        problem = replace(problem, geometry=Torus(self.periods), extras=extras)
        result = train(start, problem, generator)
        trained = np.asarray(result.parameters, np.float64)
        return replace(
            result,
            parameters=self.shared(trained),
            state={**result.state, _KEPT: trained[self.places]},
            extras={
                name: self.shared(vector) if np.shape(vector) == trained.shape else vector
                for name, vector in result.extras.items()
            },
        )
