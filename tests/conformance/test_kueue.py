"""Every recording of the real Kueue. The recordings are never edited."""

from pathlib import Path

import pytest
import yaml

from tests.support.objects import write_tree
from tests.support.projects import edit, findings, load, trainops
from trainops._documents.paths import dig
from trainops._k8s.quantities import ONE, nanos
from trainops._pipeline.run import Request, evaluate
from trainops._pipeline.workspace import open_workspace
from trainops._predict.kueue.admit import admit
from trainops._predict.kueue.charges import charges

RECORDINGS = Path(__file__).parent / "kueue"
CASES = {path.parent.name: load(path) for path in sorted(RECORDINGS.glob("*/expected.yaml"))}
INPUT = "overlays/team-a/input.yaml"
# Stuck on an idle cluster, but load or another controller could change that, so they get a warning.
UNCERTAIN = {
    "flavor-first-has-small-nodes": "unschedulable-pod",
    "flavor-selector-by-label-outside-flavors": "unschedulable-pod",
    "flavor-fungibility-borrows-first": "unschedulable-pod",
    "queue-admission-gated": "gated-job",
}
# Stuck as they are written. `generate` writes them in a form that Kueue leaves as it is.
RESPELT = ("write-empty-args", "write-empty-env-value", "write-read-only-false", "write-volume-zero-values")
ADMITTED = [name for name, case in CASES.items() if case["outcome"] == "runs" and dig(case, "workload", "podSets")]


def project(folder, name, text=None):
    extra = RECORDINGS / name / "cluster.yaml"
    releases = {key: CASES[name][key] for key in ("kubernetes", "trainer", "kueue")}
    cluster = {"apiVersion": "trainops/v1", "kind": "Cluster", "name": "east", "overlays": ["overlays/*"], **releases}
    files = {
        "trainops.yaml": "apiVersion: trainops/v1\nkind: Project\n",
        "clusters/east.yaml": yaml.safe_dump(cluster | (load(extra) if extra.exists() else {})),
        "overlays/team-a/kustomization.yaml": "resources: [input.yaml]\n",
        INPUT: text or (RECORDINGS / name / "input.yaml").read_text(),
    }
    return write_tree(folder, files)


def outcomes(found):
    return {finding["outcome"] for finding in found if finding["severity"] == "error"} - {None}


@pytest.mark.parametrize("name", sorted(CASES.keys() - {*UNCERTAIN, *RESPELT}))
def test_the_outcome_is_the_recorded_one(tmp_path, name):
    found = findings(project(tmp_path, name))
    recorded = CASES[name]["outcome"]
    if recorded == "runs":
        assert outcomes(found) == set()
    else:
        assert recorded in outcomes(found)
        assert all(finding["line"] > 1 and finding["help"] for finding in found if finding["outcome"])


@pytest.mark.parametrize("name", UNCERTAIN)
def test_what_load_could_change_is_a_warning(tmp_path, name):
    found = findings(project(tmp_path, name))
    assert (UNCERTAIN[name], "warning") in [(finding["rule"], finding["severity"]) for finding in found]


@pytest.mark.parametrize("name", RESPELT)
def test_an_empty_value_sticks_in_a_standalone_file_and_not_in_a_generated_one(tmp_path, name):
    def standalone(*paths):
        return outcomes(findings(tmp_path, "--cluster", "east", *paths))

    project(tmp_path, name)
    assert standalone(INPUT) == {"stuck"}
    assert trainops("generate", cwd=tmp_path).status == 0
    assert standalone("manifests/clusters") == set()


@pytest.mark.parametrize("name", ADMITTED)
def test_the_charges_and_flavors_are_the_recorded_ones(tmp_path, name):
    def inspect(checked):
        [job] = [workload for workload in checked.workloads if workload.owner.kind == "TrainJob"]
        return charges(checked.view, job), admit(checked.view, job).flavors

    workspace = open_workspace(str(project(tmp_path, name)))
    [result] = evaluate(workspace, Request(jobs=1, inspect=inspect)).overlays.values()
    demands, flavors = result.inspected
    recorded = CASES[name]["workload"]["podSets"]
    assert {demand.pods.name for demand in demands} == recorded.keys()
    for demand in demands:
        pod_set = recorded[demand.pods.name]
        charged = {resource: nanos(amount) for resource, amount in pod_set.get("charged", {}).items()}
        costs = demand.requests | {"pods": ONE}
        assert {resource: costs[resource] * demand.pods.size for resource in charged} == charged
        open_flavors = {flavor.name for group in flavors[demand.pods.name].open for flavor in group}
        assert set(pod_set.get("flavors", {}).values()) <= open_flavors


@pytest.mark.parametrize(
    ("name", "edited", "remedy"),
    [
        ("cohort-borrowing-limit-over", "numNodes: 2", "numNodes: 1"),
        ("cohort-cycle", "{parentName: root}", "{}"),
        ("cohort-lending-limit-above-nominal", ", lendingLimit: 17", ""),
        ("cohort-root-with-borrowing-limit", ", borrowingLimit: 8", ""),
        ("flavor-selector-matches-none", "l4", "h100"),
        ("limit-range-default-above-limit", "limits:", "requests: {cpu: 500m}\n                    limits:"),
        ("limit-range-request-above-default-limit", "requests:", "limits: {cpu: 16}\n                    requests:"),
        ("queue-cluster-hold", "Hold", "None"),
        ("queue-cluster-missing", "team-b", "team-a"),
        ("queue-elastic-annotation", "kueue.x-k8s.io/elastic-job: 'true'", ""),
        ("queue-local-missing", "gpus", "gpu"),
        ("queue-max-exec-time-zero", "'0'", "'86400'"),
        ("queue-selector-absent", "spec:", "spec:\n  namespaceSelector: {}"),
        ("resource-quota-below-queue", "numNodes: 2", "numNodes: 1"),
        ("topology-initializers-hold-room", "numNodes: 2", "numNodes: 1"),
        ("topology-preferred-too-few-nodes", "numNodes: 5", "numNodes: 4"),
        ("topology-required-rack-too-small", "required", "preferred"),
        ("write-grace-period-patch", "terminationGracePeriodSeconds: 120", ""),
        ("write-kueue-manager-taken", "kueue.x-k8s.io/manager", "example.com/team"),
    ],
)
def test_the_remedy_works_at_the_reported_line(tmp_path, name, edited, remedy):
    [finding] = [finding for finding in findings(project(tmp_path, name)) if finding["outcome"]]
    lines = (tmp_path / INPUT).read_text().splitlines(keepends=True)
    assert finding["file"] == INPUT
    assert edited in lines[finding["line"] - 1]
    lines[finding["line"] - 1] = lines[finding["line"] - 1].replace(edited, remedy)
    assert outcomes(findings(project(tmp_path, name, "".join(lines)))) == set()


@pytest.mark.parametrize(
    ("name", "kueue"),
    [
        ("containers-flux-installer", "0.19.3"),
        ("write-torchtune-command", "0.19.3"),
        ("write-grace-period-patch", "0.20"),
    ],
)
def test_the_release_that_the_help_names_lets_the_job_start(tmp_path, name, kueue):
    [finding] = [finding for finding in findings(project(tmp_path, name)) if finding["outcome"]]
    assert f"Kueue {kueue}" in finding["help"]
    edit(tmp_path / "clusters/east.yaml", "0.19.2", f'"{kueue}"')
    assert outcomes(findings(tmp_path)) == set()


@pytest.mark.parametrize(
    ("kueue", "trainer", "fits"),
    [("0.14.4", "2.0", True), ("0.14.4", "2.1", False), ("0.14.8", "2.0", False), ("0.14.8", "2.1", True)],
)
def test_a_patch_release_may_need_another_trainer(tmp_path, kueue, trainer, fits):
    text = (RECORDINGS / "quota-v1beta1-at-limit" / "input.yaml").read_text().replace("v1beta2", "v1beta1")
    cluster = project(tmp_path, "quota-v1beta1-at-limit", text) / "clusters/east.yaml"
    cluster.write_text(yaml.safe_dump(load(cluster) | {"kueue": kueue, "trainer": trainer}))
    assert ("incompatible-kueue" not in [finding["rule"] for finding in findings(tmp_path)]) == fits
