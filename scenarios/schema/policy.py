"""`network.policy`: who decides what becomes of pairs that links make for nobody."""

from typing import Annotated, Any, Literal, get_args

from pydantic import create_model

from netsim.policies import settings
from netsim.policies.settings import Policy, PolicyName
from scenarios.schema.derived import DerivedSection, keys_of
from scenarios.schema.roles import Form, Role, plugin_form

_SUMMARIES = {
    "greedy": "Serves any request for which ready pairs form a path, the shortest path first.",
    "max_weight": "As `greedy`, but serves the longest queue first.",
    "swap_asap": "Swaps wherever two pairs meet on a request's route.",
    "on_demand": "Moves memories to the routes of the most urgent requests, and serves those.",
}


@keys_of(Policy, without={"rule"})
class _PolicyKeys(DerivedSection):
    def build(self, **context: object) -> Any:
        return self.make(rule=self.load() if self.kind == "plugin" else self.kind)


def _built_in(name: str) -> type[DerivedSection]:
    tag: dict[str, Any] = {"kind": (Literal[name], name)}
    title = f"{name.title().replace('_', '')}Policy"
    return create_model(title, __base__=_PolicyKeys, __doc__=_SUMMARIES[name], **tag)


_OWN = plugin_form("policy", "qfedsim.policies")
POLICIES = Role(
    noun="policy",
    home=settings,
    methods=("__call__",),
    written=[
        *map(_built_in, get_args(PolicyName)),
        create_model("OwnPolicy", __base__=(_PolicyKeys, _OWN), __doc__=_OWN.__doc__),
    ],
)
PolicySpec = Annotated[Form[Policy], POLICIES]
