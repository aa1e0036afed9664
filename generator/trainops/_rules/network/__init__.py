"""Whether the nodes of a job reach each other, and by the fast way."""

from trainops._rules.network import fabric, interfaces, policies

MODULES = (fabric, interfaces, policies)
