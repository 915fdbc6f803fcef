"""The hardware of links and nodes."""

from netsim.hardware.common import Failures
from netsim.hardware.link import Link
from netsim.hardware.node import Node

__all__ = ["Failures", "Link", "Node"]
