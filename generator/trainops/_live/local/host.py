"""What a local process gets from this machine in place of its image."""

from __future__ import annotations

import os
import shutil
import sys
import sysconfig
from collections.abc import Mapping

from trainops._findings import UsageError
from trainops._live.local.kubelet import LOOPBACK
from trainops._live.local.plan import Container, Plan

# Left over in the user's shell, these would hide that the job does not set them.
_RANK_VARIABLES = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")
_DEFAULTS = {"PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": "1"}
_LOOPBACK_INTERFACE = "lo" if sys.platform == "linux" else "lo0"
_CPU_AND_LOOPBACK_ONLY = {
    "GLOO_SOCKET_IFNAME": _LOOPBACK_INTERFACE,
    "NCCL_SOCKET_IFNAME": _LOOPBACK_INTERFACE,
    "TP_SOCKET_IFNAME": _LOOPBACK_INTERFACE,
    "PET_LOCAL_ADDR": LOOPBACK,
    "CUDA_VISIBLE_DEVICES": "",
}
_SITE = os.path.join(os.path.dirname(__file__), "site")


def environment(container: Container, overrides: Mapping[str, str]) -> dict[str, str]:
    """The shell's variables, then the pod's, then what keeps it on CPUs and loopback, then those of `--env`."""
    inherited = {name: value for name, value in os.environ.items() if not _is_rank_variable(name)}
    variables = _DEFAULTS | inherited | container.variables | _CPU_AND_LOOPBACK_ONLY
    variables["PATH"] = _search_path(container)
    variables |= overrides
    variables["PYTHONPATH"] = _joined(_SITE, variables.get("PYTHONPATH"))
    return variables


def require_programs(plan: Plan, overrides: Mapping[str, str]) -> None:
    """Raises UsageError for a missing program, before anything starts."""
    for stage in plan.stages:
        if stage.pods:
            for container in stage.pods[0]:
                _require_program(container, overrides)


def _require_program(container: Container, overrides: Mapping[str, str]) -> None:
    program = container.command[0]
    if "/" in program:  # an earlier container may create it
        return
    if shutil.which(program, path=environment(container, overrides)["PATH"]):
        return
    remedy = "install it, or correct the command"
    if program == "torchrun":
        remedy = "pip install 'trainops[run]'"
    raise UsageError(f"{container.label} runs `{program}`, which is not on this machine's PATH; {remedy}")


def _is_rank_variable(name: str) -> bool:
    return name in _RANK_VARIABLES or name.startswith("PET_")


def _search_path(container: Container) -> str:
    """The image's search path means little here, so it comes after the host's."""
    our_scripts = sysconfig.get_path("scripts")
    host_path = os.environ.get("PATH", os.defpath)
    path = _joined(host_path, container.variables.get("PATH"), our_scripts)
    # If torch is installed only beside trainops, `python` must be that environment's too.
    if shutil.which("torchrun", path=our_scripts) and not shutil.which("torchrun", path=host_path):
        return _joined(our_scripts, path)
    return path


def _joined(*paths: str | None) -> str:
    return os.pathsep.join(filter(None, paths))
