"""A repeater chain in slots of time, alone or many at once."""

from dataclasses import dataclass
from typing import Annotated, Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, MultiBinary
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike
from pydantic import Field

from netsim.arrays import Flags, Floats, Integers
from netsim.gym.slots import play_slot
from netsim.gym.spaces import NEEDS_RESET, chosen
from netsim.hardware import Link, Node
from netsim.network import Network
from netsim.parameters import check_fields
from netsim.policies import Policy
from netsim.policies.handles import PolicyKernel
from netsim.protocols import Swapping

_Chance = Annotated[float, Field(gt=0, le=1)]
_Info = dict[str, Any]


@dataclass(frozen=True)
class _ChainSettings:
    num_envs: Annotated[int, Field(ge=1, le=10_000)]
    nodes: Annotated[int, Field(ge=3, le=100)]
    success_probability: _Chance
    swap_success: _Chance
    max_age: Annotated[int, Field(ge=0, le=10**9)]

    def __post_init__(self) -> None:
        check_fields(self)

    def network(self) -> Network:
        """A slot is a second."""
        end, repeater = Node(memories=1), Node(memories=2, swap_success=self.swap_success)
        link = Link(
            length_m=0,
            success_probability=self.success_probability,
            attempt_time_s=1.0,
            classical_delay_s=0.0,
        )
        hardware = [end, *[repeater] * (self.nodes - 2), end]
        return Network(
            nodes={f"n{at}": node for at, node in enumerate(hardware)},
            links={(f"n{at}", f"n{at + 1}"): link for at in range(self.nodes - 1)},
            swapping=Swapping(max_age_s=self.max_age),
        )


class _Chains:
    """The pairs of an environment's chains, and the kernel that moves them on."""

    def __init__(self, settings: _ChainSettings) -> None:
        count, nodes = settings.num_envs, settings.nodes
        self.observation_space = Box(-1, settings.max_age, (nodes, nodes), np.int64)
        self.action_space = MultiBinary(nodes - 2)
        network = self.network = settings.network()
        policy = Policy("swap_asap", every_s=1.0)  # Its rule is never called.
        self._kernel = PolicyKernel(network, policy, network.router.planner, 0)
        self._kernel.run_to_decision()
        self._address = self._kernel.view_address
        self._ages = np.full((count, nodes, nodes), -1, np.int64)
        self.is_over = np.ones(count, np.bool_)
        self.has_begun = False

    def reset(self, random: np.random.Generator, is_seeded: bool) -> Integers:
        if is_seeded or not self.has_begun:
            self._kernel.seed(int(random.integers(2**63)))
        self.is_over[:] = self.has_begun = True
        return self.step(np.zeros((len(self.is_over), self.action_space.shape[0]), np.bool_))

    def step(self, swaps: Flags) -> Integers:
        play_slot(self._address, swaps, self.is_over, self._ages)
        return self._ages.copy()


class ChainEnv(gymnasium.Env[Integers, ArrayLike], EzPickle):
    """A chain whose agent chooses which repeaters swap, until a pair joins the two ends.

    A step is a slot, and its reward is −1. The observation has the age of the pair between each
    two nodes, in slots, or −1 if there is none. The action has a 0 or a 1 for each repeater.

    Args:
        nodes: How many there are, with the two ends. From 3 to 100.
        success_probability: The chance that a free link makes a pair in a slot.
        swap_success: The chance that a swap works.
        max_age: A pair of this age can still be used, and is then dropped.

    Example:
        >>> from netsim.gym import ChainEnv
        >>> env = ChainEnv(nodes=3, success_probability=1, swap_success=1, max_age=2)
        >>> env.reset(seed=1)[0].tolist()
        [[-1, 0, -1], [0, -1, 0], [-1, 0, -1]]
        >>> env.step([1])[1:3]
        (-1.0, True)
    """

    network: Network
    """The chain, on which a slot is a second."""

    def __init__(
        self, nodes: int, success_probability: float, swap_success: float, max_age: int
    ) -> None:
        # A kernel holds addresses, so a copy must build its own.
        EzPickle.__init__(self, nodes, success_probability, swap_success, max_age)
        settings = _ChainSettings(1, nodes, success_probability, swap_success, max_age)
        chains = self._chains = _Chains(settings)
        self.network = chains.network
        self.observation_space, self.action_space = chains.observation_space, chains.action_space

    def reset(
        self, *, seed: int | None = None, options: _Info | None = None
    ) -> tuple[Integers, _Info]:
        super().reset(seed=seed)
        return self._chains.reset(self.np_random, seed is not None)[0], {}

    def step(self, action: ArrayLike) -> tuple[Integers, float, bool, bool, _Info]:
        chains = self._chains
        if chains.is_over[0]:
            raise gymnasium.error.ResetNeeded(NEEDS_RESET)
        ages = chains.step(chosen(action, self.action_space)[np.newaxis])
        return ages[0], -1.0, bool(chains.is_over[0]), False, {}


class ChainVectorEnv(VectorEnv[Integers, ArrayLike, Any], EzPickle):
    """`num_envs` independent copies of `ChainEnv`, which one compiled call steps together.

    The step after a chain's episode has ended only resets it: its action is ignored, and its
    reward is 0.
    """

    def __init__(
        self,
        num_envs: int,
        nodes: int,
        success_probability: float,
        swap_success: float,
        max_age: int,
    ) -> None:
        arguments = num_envs, nodes, success_probability, swap_success, max_age
        EzPickle.__init__(self, *arguments)
        chains = self._chains = _Chains(_ChainSettings(*arguments))
        self.num_envs, self.metadata = num_envs, {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space = chains.observation_space
        self.single_action_space = chains.action_space
        self.observation_space = batch_space(chains.observation_space, num_envs)
        self.action_space = batch_space(chains.action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: _Info | None = None
    ) -> tuple[Integers, _Info]:
        if options:
            raise ValueError(f"reset takes no options, but was given {', '.join(options)}")
        super().reset(seed=seed)
        return self._chains.reset(self.np_random, seed is not None), {}

    def step(self, actions: ArrayLike) -> tuple[Integers, Floats, Flags, Flags, _Info]:
        chains = self._chains
        if not chains.has_begun:
            raise gymnasium.error.ResetNeeded(NEEDS_RESET)
        rewards = chains.is_over.astype(np.float64) - 1
        ages = chains.step(chosen(actions, self.action_space))
        return ages, rewards, chains.is_over.copy(), np.zeros_like(chains.is_over), {}
