"""The topologies that the lab can run, by name."""

from lab.topologies.shop import SHOP
from lab.topologies.travel import TRAVEL

TOPOLOGIES = {topology.name: topology for topology in (SHOP, TRAVEL)}
