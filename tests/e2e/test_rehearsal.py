"""The scenarios without a cluster. This says nothing of Argo CD.

It shows that each `generate` ends as its scenario needs, and that `diff` foretells what the scenario then waits for.
"""

from unittest import mock

import pytest

from tests.e2e.__main__ import make_parser
from tests.e2e.argocd import ArgoCD
from tests.e2e.cluster import is_loopback
from tests.e2e.project import Project
from tests.e2e.scenarios import SCENARIOS, upgrade
from tests.support.projects import load, trainops


def in_process(*arguments, cwd, may_fail):
    result = trainops(*arguments, cwd=cwd)
    assert result.status in (0, may_fail), result.out + result.err
    return result.status, result.out + result.err


class Rehearsal(ArgoCD):
    """The generated files stand in for the cluster's objects, and `diff` for the sync."""

    def find(self, kinds="trainjobs"):
        found = []
        for kind in kinds.lower().split(","):
            prefix = {"priorityclasses": "priorityclass"}.get(kind, kind.removesuffix("s"))
            found += map(load, sorted(self.project.folder.glob(f"manifests/**/{prefix}-*.yaml")))
        return [body | {"metadata": body["metadata"] | {"uid": body["metadata"]["name"]}} for body in found]

    def merge(self, *order, generate=True):
        if generate:
            self.project.generate()
        self.review = trainops("diff", "--base", "HEAD", "--format", "json", cwd=self.project.folder).json
        self.project.commit()

    def wait(self, what, holds):
        """There is nothing to wait for."""

    def await_job(self, name, *, suspended=False):
        assert name in [job["metadata"]["labels"]["job"] for job in self.find()]

    def await_pruned(self, kinds, *names):
        assert self.names_under("prunedObjects") >= set(names)

    def await_kept(self, uids, kinds="trainjobs"):
        assert uids and uids.items() <= self.uids(kinds).items()
        assert self.names_under("prunedObjects", "recreated", "refused").isdisjoint(uids)

    def names_under(self, *keys):
        return {entry["object"].partition("/")[2] for key in keys for entry in self.review.get(key, ())}

    def start(self):
        self.review = {}
        return super().start()


def rehearse(folder, scenario, *arguments):
    project = Project(folder, in_process)
    return scenario(project, Rehearsal(mock.Mock(), project), *arguments)


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_scenario_generates_and_diff_agrees_with_it(tmp_path, name):
    remark = rehearse(tmp_path, SCENARIOS[name])
    if name == "renamed-overlay":
        assert remark.startswith("merged in one step")
    if name == "moved-objects":
        assert remark.startswith("refused by generate --base") and "unsafe-move" in remark


def test_the_upgrade_scenario_generates(tmp_path):
    rehearse(tmp_path, upgrade, in_process)


@pytest.mark.parametrize("arguments", [[], ["--kubeconfig=file"], ["--kubeconfig=", "--context=kind"]])
def test_no_current_context_is_ever_assumed(capsys, arguments):
    with pytest.raises(SystemExit):
        make_parser().parse_args([*arguments, "--command=git"])
    assert "error: " in capsys.readouterr().err


@pytest.mark.parametrize(
    ("endpoint", "expected"),
    [
        ({"server": "https://127.0.0.1:6443"}, True),
        ({"server": "https://localhost:6443"}, True),
        ({"server": "https://cluster.invalid"}, False),
        ({"server": "https://127.0.0.1:6443", "proxy-url": "http://proxy.invalid"}, False),
    ],
)
def test_only_a_cluster_on_loopback_counts_as_disposable(endpoint, expected):
    assert is_loopback(endpoint) == expected
