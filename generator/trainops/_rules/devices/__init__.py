"""Accelerators that a job holds and cannot use, or uses and does not hold."""

from trainops._rules.devices import claims, requests

MODULES = (claims, requests)
