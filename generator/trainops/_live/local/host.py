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
_OF_A_RANK = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")
_DEFAULTS = {"PYTHONUNBUFFERED": "1", "OMP_NUM_THREADS": "1"}
_SITE = os.path.join(os.path.dirname(__file__), "site")


def environment(container: Container, given: Mapping[str, str]) -> dict[str, str]:
    """The user's own variables, then the pod's, then what keeps it on CPUs and loopback, then those `given`."""
    own = {name: value for name, value in os.environ.items() if name not in _OF_A_RANK and name[:4] != "PET_"}
    interface = "lo" if sys.platform == "linux" else "lo0"
    confining = {f"{library}_SOCKET_IFNAME": interface for library in ("GLOO", "NCCL", "TP")}
    confining |= {"PET_LOCAL_ADDR": LOOPBACK, "CUDA_VISIBLE_DEVICES": ""}
    variables = _DEFAULTS | own | container.variables | confining
    # The image's search path means little here, so it comes after the host's.
    scripts, path = sysconfig.get_path("scripts"), own.get("PATH", os.defpath)
    ours = shutil.which("torchrun", path=scripts) and not shutil.which("torchrun", path=path)
    variables["PATH"] = _joined(scripts if ours else None, path, container.variables.get("PATH"), scripts)
    variables |= given
    return variables | {"PYTHONPATH": _joined(_SITE, variables.get("PYTHONPATH"))}


def require_programs(plan: Plan, given: Mapping[str, str]) -> None:
    """Before anything starts. A program that is named by its path may be made by an earlier container."""
    for container in (each for stage in plan.stages for pod in stage.pods[:1] for each in pod):
        program = container.command[0]
        if "/" not in program and not shutil.which(program, path=environment(container, given)["PATH"]):
            remedy = "pip install 'trainops[run]'" if program == "torchrun" else "install it, or correct the command"
            raise UsageError(f"{container.label} runs `{program}`, which is not on this machine's PATH; {remedy}")


def _joined(*paths: str | None) -> str:
    return os.pathsep.join(filter(None, paths))
