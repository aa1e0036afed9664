"""Jobs that get their pods, and then do not train as their author meant."""

from trainops._rules.trainer import (
    claims,
    gangs,
    istio,
    launch_flags,
    mpi,
    mpi_lifecycle,
    overrides,
    patch_effects,
    processes,
    rendezvous,
    resources,
    sdk,
    shared_memory,
    units,
)

MODULES = (
    claims,
    gangs,
    istio,
    launch_flags,
    mpi,
    mpi_lifecycle,
    overrides,
    patch_effects,
    processes,
    rendezvous,
    resources,
    sdk,
    shared_memory,
    units,
)
