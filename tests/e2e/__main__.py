"""Scores trainops by what a real Argo CD does with its output.

It needs kubectl, git, and a disposable cluster on loopback with Trainer, JobSet, Kueue, and Argo CD's controller (in
the namespace argocd) and repo-server. The repo-server must run on this machine as this user, since it reads file://
repositories. No kubelet is needed. Two runs cannot share a cluster: each sets argocd-cm.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.e2e.argocd import ArgoCD
from tests.e2e.cluster import Cluster, is_loopback
from tests.e2e.commands import require, run
from tests.e2e.project import Project
from tests.e2e.scenarios import KNOWN_TO_FAIL, SCENARIOS, upgrade


def program(text):
    first, *rest = shlex.split(text)
    found = shutil.which(first)
    if found is None:
        raise argparse.ArgumentTypeError(f"{first} is not a program")
    return partial(run, os.path.abspath(found), *rest)


def given(text):
    """kubectl takes an empty flag for none, and would fall back to the current context."""
    if not text:
        raise argparse.ArgumentTypeError("it must not be empty")
    return text


def make_parser():
    names = [*SCENARIOS, "upgrade"]
    parser = argparse.ArgumentParser(prog="python -m tests.e2e", description=__doc__)
    parser.add_argument("--kubeconfig", required=True, type=given, help="of a disposable cluster on loopback")
    parser.add_argument("--context", required=True, type=given, help="that cluster's context in it")
    parser.add_argument("--command", default="trainops", type=program, help="the trainops to score")
    parser.add_argument("--previous-command", type=program, help="an older trainops; without it, upgrade is left out")
    parser.add_argument("--only", action="append", choices=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--jobs", type=int, default=5, help="scenarios to run at once (default: 5)")
    return parser


def attempt(cluster, trainops, name, scenario):
    """Prints the result, and returns whether the scenario holds."""
    with tempfile.TemporaryDirectory(prefix="sync-scenario-") as folder:
        project = Project(Path(folder), trainops)
        argocd = ArgoCD(cluster, project)
        try:
            holds, remark = True, scenario(project, argocd) or ""
        except AssertionError as error:
            holds, remark = False, str(error)
        except Exception as error:  # whatever ends one scenario must not end the others
            holds, remark = False, repr(error)
        try:
            argocd.clean_up()
        except (AssertionError, subprocess.TimeoutExpired) as error:
            remark += f" [objects named {project.id} are left: {error}]"
    verdict = "holds" if holds else "FAILS"
    # One write, so that the lines of two threads do not mix.
    print(f"{verdict}  {name:18} {' '.join(remark.split())}".rstrip() + "\n", end="", flush=True)
    return holds


def attempt_all(cluster, options):
    run_one = partial(attempt, cluster, options.command)
    chosen = {name: scenario for name, scenario in SCENARIOS.items() if name in (options.only or SCENARIOS)}
    with ThreadPoolExecutor(options.jobs) as pool:
        results = dict(zip(chosen, pool.map(run_one, chosen, chosen.values()), strict=True))
    if options.previous_command and "upgrade" in (options.only or ["upgrade"]):
        # It runs alone, since it installs the older health checks.
        results["upgrade"] = run_one("upgrade", partial(upgrade, previous_trainops=options.previous_command))
    return results


def main(arguments=None):
    parser = make_parser()
    options = parser.parse_args(arguments)
    cluster = Cluster(options.kubeconfig, options.context)
    try:
        require(options.previous_command or "upgrade" not in (options.only or ()), "upgrade needs --previous-command")
        endpoint = cluster.endpoint()
        require(is_loopback(endpoint), f"{endpoint['server']} is not loopback, and the scenarios delete things")
        settings = cluster.argocd_settings()
    except (AssertionError, OSError) as error:
        parser.error(str(error))
    try:
        results = attempt_all(cluster, options)
    finally:
        cluster.restore_argocd_settings(settings)
    failed = {name for name, holds in results.items() if not holds}
    print(f"{len(results) - len(failed)} of {len(results)} scenarios hold; known to fail: {', '.join(KNOWN_TO_FAIL)}")
    return 1 if failed - KNOWN_TO_FAIL else 0


if __name__ == "__main__":
    sys.exit(main())
