"""The hardware of links and nodes."""

from netsim.hardware.common import Failures
from netsim.hardware.link import LINK_DRIFTS, Link
from netsim.hardware.node import NODE_DRIFTS, Node

DRIFTING_QUANTITIES = LINK_DRIFTS | NODE_DRIFTS
"""What can drift, by its key in a `drift` mapping."""

__all__ = ["DRIFTING_QUANTITIES", "Failures", "Link", "Node"]
