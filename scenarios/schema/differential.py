"""The `differential_privacy` section, and the defaults that it brings."""

from typing import Annotated, Any

from learning.privacy.differential import DifferentialPrivacy
from scenarios.schema.aggregator import with_its_kind
from scenarios.schema.derived import Settings, form, section_of

DifferentialPrivacySpec = Annotated[Settings, form(section_of(DifferentialPrivacy))]

# The rate falls, so that late rounds average the noise out.
# `benchmarks.differential_privacy` chooses the rate, on validation samples.
_SERVER = {
    "kind": "fedadam",
    "beta1": 0.5,
    "beta2": 0.9,
    "tau": 1e-8,
    "decay": "linear",
    "learning_rate": 0.04,
}
_SUITED: dict[str, dict[str, dict[str, Any]]] = {
    "sample": {"trainer": {"kind": "full_batch"}, "aggregator": _SERVER},
    "client": {
        "trainer": {"kind": "adam", "decay": "none"},
        # The noise must cover the heaviest client, so none is heavier than the rest.
        "aggregator": _SERVER | {"weighting": "equal"},
    },
}


def with_suited_rules(learning: Any) -> Any:
    """A `learning` section whose trainer and aggregator suit its noise, unless it names others."""
    if not isinstance(learning, dict) or not isinstance(learning.get("differential_privacy"), dict):
        return learning
    unit, rules = learning["differential_privacy"].get("unit", "sample"), {}
    for key, suited in _SUITED.get(str(unit), {}).items():
        given = learning.get(key, {})
        given = with_its_kind(given) if key == "aggregator" else given
        given = {"kind": given} if isinstance(given, str) else given
        if isinstance(given, dict) and given.get("kind", suited["kind"]) == suited["kind"]:
            rules[key] = suited | given
    return _with_public_scaling(learning | rules)


def _with_public_scaling(learning: dict[str, Any]) -> dict[str, Any]:
    """`scaling: public` for the noise or for the private sum is the other's default too."""
    sums = learning.get("privacy")
    sums = {"kind": sums} if isinstance(sums, str) else sums
    if not isinstance(sums, dict):
        return learning
    both = {"privacy": sums, "differential_privacy": learning["differential_privacy"]}
    if all(each.get("scaling") != "public" for each in both.values()):
        return learning
    return learning | {key: {"scaling": "public"} | each for key, each in both.items()}
