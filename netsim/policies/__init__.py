"""Networks whose links make pairs for nobody, and in which a function decides what to do with them.

`settings` is what a user states, and `view` what the function sees and may do. The rest extends the
kernel, and loads numba: `loop` runs to the next decision, `actions` carries decisions out, and
`memories` keeps the links at work. Python drives it all through `handles`. `drivers` calls the
function, `budget` stops one that never returns, and `pointers` joins a compiled one to the kernel.
"""

from netsim.policies.settings import NO_PAIR, Policy, PolicyError

__all__ = ["NO_PAIR", "Policy", "PolicyError"]
