"""Containers whose command does not do what it appears to."""

from trainops._rules.commands import containers

MODULES = (containers,)
