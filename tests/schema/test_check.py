"""What check_object says, and where."""

import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.objects import resources
from trainops._documents.paths import spell
from trainops._k8s.versions import parse_version
from trainops._schema.catalog import schemas_for
from trainops._schema.check import check_object
from trainops._schema.defaults import with_defaults

JOB = (
    "apiVersion: trainer.kubeflow.org/v1alpha1\nkind: TrainJob\nmetadata: {name: a}\nspec: {runtimeRef: {name: r}, %s}"
)
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {%s}"
KUEUE = "apiVersion: kueue.x-k8s.io/%s\nkind: %s\nmetadata: {name: a}\nspec: {%s}"
EXPERIMENT = "apiVersion: kubeflow.org/v1beta1\nkind: Experiment\nmetadata: {name: a}\nspec: {%s}"


def faults(text, previous=None, kubernetes="1.34", trainer="2.3", kueue=""):
    schemas = schemas_for(*map(parse_version, (kubernetes, trainer, kueue)))
    return check_object(schemas, resources(text)[0], previous and resources(previous)[0])


def only(text, **releases):
    (fault,) = faults(text, **releases)
    return fault


@pytest.mark.parametrize(
    ("spec", "rule", "field", "help"),
    [
        ("trainer: {numNode: 2}", "unknown-field", "trainer.numNode", "did you mean `numNodes`?"),
        ("image: a", "unknown-field", "image", "it belongs one level down, at `trainer.image`"),
        ("trainer: {suspend: true}", "unknown-field", "trainer.suspend", "it belongs one level up, at `spec.suspend`"),
        ("trainer: {env: [{nmae: A}]}", "unknown-field", "trainer.env[0].nmae", "did you mean `name`?"),
        ("trainer: {numNodes: '2'}", "wrong-type", "trainer.numNodes", "remove the quotes"),
        ("trainer: {numNodes: true}", "wrong-type", "trainer.numNodes", "write a whole number"),
        ("trainer: {env: [{name: A, value: 1}]}", "wrong-type", "trainer.env[0].value", "quote it"),
        ("trainer: {args: }", "wrong-type", "trainer.args", "give it a list, or remove it, or write `[]`"),
        ("trainer: {numNodes: 2147483648}", "invalid-value", "trainer.numNodes", "use a number in range"),
        ("trainer: {env: [{value: a}]}", "missing-field", "trainer.env[0]", "add `name`"),
        ("activeDeadlineSeconds: 0", "invalid-value", "activeDeadlineSeconds", "raise it"),
        (
            "trainer: {resourcesPerNode: {limits: {memory: 16GB}}}",
            "invalid-quantity",
            "trainer.resourcesPerNode.limits.memory",
            "did you mean `16Gi`?",
        ),
        (
            "trainer: {resourcesPerNode: {limits: {cpu: 0.5}}}",
            "invalid-quantity",
            "trainer.resourcesPerNode.limits.cpu",
            'write "0.5" in quotes, or 500m',
        ),
        (
            "trainer: {env: [{name: A}, {name: A}]}",
            "duplicate-item",
            "trainer.env[1].name",
            "merge this one with item 1, or give it another `name`",
        ),
    ],
)
def test_one_mistake_gives_one_fault_with_its_remedy(spec, rule, field, help):
    fault = only(JOB % spec)
    assert (fault.rule, spell(fault.path[1:]), fault.help, fault.outcome) == (rule, field, help, "rejected")


@pytest.mark.parametrize(
    ("field", "trainer", "message", "replacement"),
    [
        ("podSpecOverrides", "2.3", "up to 2.0, and not of 2.3", "runtimePatches"),
        ("podTemplateOverrides", "2.0", "only in 2.1, and not of 2.0", "podSpecOverrides"),
        ("runtimePatches", "2.1", "from 2.2 on, and not of 2.1", "podTemplateOverrides"),
    ],
)
def test_a_field_of_another_release_names_its_replacement(field, trainer, message, replacement):
    fault = only(JOB % f"{field}: []", trainer=trainer)
    assert fault.message == f"`{field}` is a field of Trainer {message}"
    assert fault.help.startswith(f"use `{replacement}`")


def test_a_field_of_the_other_kueue_version_names_its_replacement():
    assert only(KUEUE % ("v1beta2", "ClusterQueue", "cohort: a")).help == "in v1beta2 it is `cohortName`"
    assert "admissionChecksStrategy" in only(KUEUE % ("v1beta2", "ClusterQueue", "admissionChecks: [a]")).help
    assert not faults(KUEUE % ("v1beta1", "ClusterQueue", "cohort: a"))


def test_a_field_exists_from_its_kubernetes_release_on():
    assert "from 1.32 on" in only(POD % "resources: {}", kubernetes="1.31").message
    assert not faults(POD % "resources: {}", kubernetes="1.32")


def test_on_a_newer_release_only_its_own_unknown_fields_are_warnings():
    assert only(JOB % "novelty: 1", trainer="2.5").severity == "warning"
    assert only(POD % "novelty: 1", kubernetes="1.38").severity == "warning"
    assert only(POD % "novelty: 1", trainer="2.5").outcome == "rejected"
    assert only(JOB % "suspend: 1", trainer="2.5").outcome == "rejected"


def test_built_in_kinds_take_nulls_and_bare_fractions():
    assert not faults(POD % "volumes: , containers: [{name: a, resources: {limits: {cpu: 0.5}}}]")


def test_an_export_from_a_cluster_raises_nothing():
    metadata = """{name: a, uid: b, resourceVersion: "7", generation: 2, creationTimestamp: "2027-01-31T12:00:00Z",
      managedFields: [{manager: a, operation: Apply, fieldsType: FieldsV1, fieldsV1: {"f:spec": {}}}]}"""
    for text in (JOB, POD):
        assert not faults(text.replace("{name: a}", metadata) % "" + "\nstatus: {anything: [1]}")


@pytest.mark.parametrize(
    ("head", "rule", "help"),
    [
        ("batch/v1beta1 CronJob", "unserved-api-version", "`batch/v1`"),
        ("kubeflow.org/v1 TrainJob", "unserved-api-version", "`trainer.kubeflow.org/v1alpha1`"),
        ("trainer.kubeflow.org/v1 TrainJob", "unserved-api-version", "`trainer.kubeflow.org/v1alpha1`"),
        ("trainer.kubeflow.org/v1alpha1 Trainjob", "unknown-kind", "`TrainJob`"),
        ("kueue.x-k8s.io/v1beta1 LocalQueue", "unserved-api-version", "`kueue.x-k8s.io/v1beta2`"),
    ],
)
def test_a_kind_that_is_not_served_is_refused(head, rule, help):
    fault = only("apiVersion: {}\nkind: {}\nmetadata: {{name: a}}".format(*head.split()), kueue="0.20")
    assert (fault.rule, fault.outcome) == (rule, "rejected")
    assert help in fault.help


@pytest.mark.parametrize("head", ["example.com/v1 Job", "kubeflow.org/v1 Notebook", "kueue.x-k8s.io/v1beta2 Workload"])
def test_a_kind_without_a_schema_passes(head):
    assert not faults("apiVersion: {}\nkind: {}\nspec: 1".format(*head.split()))


def test_an_experiment_is_refused_only_for_what_katib_cannot_decode():
    assert (fault := only(EXPERIMENT % "maxTrialCont: 3")).rule == "unknown-field"
    assert (fault.outcome, fault.severity) == (None, None)
    assert only(EXPERIMENT % "parameters: [{name: a, feasibleSpace: {min: 1}}]").outcome == "rejected"
    assert not faults(EXPERIMENT % "objective: , trialTemplate: {trialSpec: {anything: 1}}")


@pytest.mark.parametrize(
    ("levels", "rules"),
    [
        ("rack kubernetes.io/hostname", []),
        ("kubernetes.io/hostname rack", ["invalid-value"]),
        ("rack rack", ["duplicate-item"]),
    ],
)
def test_a_topology_narrows_down_to_hosts(levels, rules):
    spec = f"levels: {[{'nodeLabel': label} for label in levels.split()]}"
    assert [fault.rule for fault in faults(KUEUE % ("v1beta2", "Topology", spec))] == rules


def test_what_is_immutable_depends_on_the_release():
    before, after = JOB % "trainer: {numNodes: 1}", JOB % "trainer: {numNodes: 2}"
    fault = only(after, previous=before)
    assert (fault.rule, fault.path) == ("immutable-field", ("spec", "trainer", "numNodes"))
    assert not faults(after, previous=before, trainer="2.1")


def test_spelling_out_a_default_or_reordering_keyed_items_is_no_change():
    before = JOB % "trainer: {env: [{name: A}, {name: B}]}"
    after = (
        JOB.replace("{name: r}", "{name: r, kind: ClusterTrainingRuntime}") % "trainer: {env: [{name: B}, {name: A}]}"
    )
    assert not faults(after, previous=before)


def test_an_update_is_excused_for_a_value_that_it_leaves_alone():
    before = JOB % "activeDeadlineSeconds: 0"
    after = JOB % "activeDeadlineSeconds: 0, suspend: true"
    assert not faults(after, previous=before)
    assert only(after, previous=before, kubernetes="1.29").rule == "invalid-value"


def test_defaults_copy_only_what_they_change():
    body = resources(JOB % "trainer: {env: [{name: A}]}")[0].body
    kind = schemas_for(parse_version("1.34"), parse_version("2.3")).kind(body["apiVersion"], body["kind"])
    stored = with_defaults(kind, body)
    assert stored["spec"]["runtimeRef"]["kind"] == "ClusterTrainingRuntime"
    assert body["spec"]["runtimeRef"] == {"name": "r"}
    assert stored["spec"]["trainer"] is body["spec"]["trainer"]
    assert with_defaults(kind, stored) is stored


def test_built_in_rules_need_no_cel():
    script = f"""if True:
        import sys
        from tests.schema.test_check import faults
        assert faults({JOB % "managedBy: me"!r}, previous={JOB % ""!r})
        assert not [name for name in sys.modules if name.startswith(("trainops._cel", "cel_"))]"""
    subprocess.run([sys.executable, "-c", script], cwd=needs.REPOSITORY, check=True)
