"""The pod rules reach the pods of any kind."""

import pytest
import yaml

from tests.support.neighbours import located
from tests.support.projects import OBJECTS, example_project, trainops
from trainops._k8s.kinds import WORKLOAD_KINDS, WorkloadKind

POLICY = """
# policies/platform.yaml
rules:
  privileged-container: error
  untrusted-registry: {allow: [registry.example.com]}
  too-many-gpus: {max: 8}
  missing-deadline: error
"""
GOOD = {"name": "main", "image": "registry.example.com/ml/a:1"}
BAD = {"name": "main", "image": "evil.example.net/a:1", "securityContext": {"privileged": True}}
CAUGHT = [
    ("privileged-container", "error", "privileged: true"),
    ("untrusted-registry", "error", "- image: evil.example.net/a:1"),
]


def made(api_version, kind, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "it"}, "spec": spec}


def template(container):
    return {"spec": {"containers": [container]}}


def wrapped(body):
    return made("workload.codeflare.dev/v1beta2", "AppWrapper", components=[{"template": body}])


def ray_job(container, replicas=1):
    workers = {"groupName": "gpu", "replicas": replicas, "template": template(container)}
    return made("ray.io/v1", "RayJob", rayClusterSpec={"workerGroupSpecs": [workers]})


def in_config_map(body):
    text = yaml.safe_dump(body).replace("\n", "\n    ")
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: it}}\ndata:\n  pod.yaml: |\n    {text}\n"


KINDS = {
    "PaddleJob": lambda container: made(
        "kubeflow.org/v1", "PaddleJob", paddleReplicaSpecs={"Worker": {"replicas": 2, "template": template(container)}}
    ),
    "RayJob": ray_job,
    "Volcano's Job": lambda container: made(
        "batch.volcano.sh/v1alpha1", "Job", tasks=[{"name": "a", "template": template(container)}]
    ),
    "a Pod in an AppWrapper": lambda container: wrapped(made("v1", "Pod", containers=[container])),
    "a Job in an AppWrapper": lambda container: wrapped(
        made("batch/v1", "Job", template={"spec": {"restartPolicy": "Never", "containers": [container]}})
    ),
    "a bare pod spec": lambda container: made("example.com/v1", "Thing", podSpec={"containers": [container]}),
    "the whole spec": lambda container: made("example.com/v1", "Thing", initContainers=[container]),
    "ReplicationController": lambda container: made("v1", "ReplicationController", template=template(container)),
    "a Pod as text": lambda container: in_config_map(made("v1", "Pod", containers=[container])),
}


def checked(folder, body, *more):
    text = body if isinstance(body, str) else yaml.safe_dump(body)
    project = example_project(folder, text, POLICY, *more)
    report = trainops("validate", "--format", "json", cwd=project).json
    return sorted(located(report["findings"], project / OBJECTS)), f"{report['notChecked']}"


@pytest.mark.parametrize("kind", KINDS)
def test_the_policy_reaches_its_pods_at_their_lines(tmp_path, kind):
    assert checked(tmp_path / "bad", KINDS[kind](BAD))[0] == CAUGHT
    assert checked(tmp_path / "good", KINDS[kind](GOOD))[0] == []


def test_a_kind_with_a_crd_does_not_escape(tmp_path):
    crd = """
    # crds/ray.yaml
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: rayjobs.ray.io}
    spec:
      group: ray.io
      scope: Namespaced
      names: {kind: RayJob, plural: rayjobs}
      versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    """
    found, skipped = checked(tmp_path, ray_job(BAD), crd)
    assert found == CAUGHT
    assert "no schema" not in skipped
    assert "quotas and queues for RayJob/it" in skipped


def test_replicas_beside_a_template_count(tmp_path):
    container = GOOD | {"resources": {"limits": {"nvidia.com/gpu": 4}}}
    assert checked(tmp_path, ray_job(container, replicas=3))[0] == [("too-many-gpus", "error", "replicas: 3")]


def test_a_wrapped_train_job_is_built_on_its_runtime(tmp_path):
    job = made("trainer.kubeflow.org/v1alpha1", "TrainJob", trainer={"image": "evil.example.net/a:1"})
    job["spec"]["runtimeRef"] = {"name": "torch-distributed"}
    assert checked(tmp_path, wrapped(job))[0] == [("untrusted-registry", "error", "image: evil.example.net/a:1")]
    job["spec"]["runtimeRef"] = {"name": "other"}
    assert "the TrainJob in `spec.components[0].template`" in checked(tmp_path, wrapped(job))[1]


def test_a_value_that_no_pod_takes_is_listed_and_hides_nothing_else(tmp_path):
    found, skipped = checked(tmp_path, ray_job(BAD | {"workingDir": {"A": "b"}, "ports": [None, 80], "other": 1}))
    assert found == CAUGHT
    assert "containers[0].workingDir` of RayJob/it" in skipped


def test_what_a_controller_may_supply_is_no_fault_and_a_bad_value_is_a_warning(tmp_path):
    container = {"image": GOOD["image"], "volumeMounts": [{"name": "logs", "mountPath": "/logs"}]}
    found, _ = checked(tmp_path, ray_job(container | {"imagePullPolicy": "always"}))
    assert found == [("invalid-container", "warning", "imagePullPolicy: always")]


def test_a_policy_that_describes_pods_runs_none(tmp_path):
    assert checked(tmp_path, made("kyverno.io/v1", "Policy", rules=[{"pattern": template(BAD)}]))[0] == []


def test_an_image_outside_a_template_is_listed(tmp_path):
    body = made("sparkoperator.k8s.io/v1beta2", "SparkApplication", image="evil.example.net/a:1")
    assert "what `spec` of SparkApplication/it runs" in checked(tmp_path, body)[1]


def test_an_admission_policy_for_pods_holds(tmp_path):
    policy = """
    # policies/pods.yaml
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: no-main}
    spec:
      matchConstraints:
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      validations: [{expression: "object.spec.containers.all(c, c.name != 'main')"}]
    ---
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: no-main}
    spec: {policyName: no-main, validationActions: [Deny]}
    """
    for index, kind in enumerate(("RayJob", "a Pod as text", "a Pod in an AppWrapper")):
        found, _ = checked(tmp_path / f"{index}", KINDS[kind](GOOD), policy)
        assert [rule for rule, _, _ in found] == ["policy-violation"], kind


def test_one_row_makes_a_kinds_pods_certain(tmp_path, monkeypatch):
    body = made("example.com/v1", "Thing", workers=[{"pod": template(GOOD | {"imagePullPolicy": "always"})}])
    assert checked(tmp_path, body)[0] == [("invalid-container", "warning", "imagePullPolicy: always")]
    monkeypatch.setitem(WORKLOAD_KINDS, ("example.com", "Thing"), WorkloadKind(("spec/workers[]/pod",)))
    found, skipped = checked(tmp_path, body)
    assert found == [("invalid-container", "stuck", "imagePullPolicy: always")]
    assert "quotas and queues" not in skipped


def test_the_same_row_lets_its_references_follow_a_new_name(tmp_path, monkeypatch):
    monkeypatch.setitem(WORKLOAD_KINDS, ("example.com", "Thing"), WorkloadKind(("spec/pod",)))
    pod = {"spec": {"containers": [GOOD], "volumes": [{"name": "c", "configMap": {"name": "settings"}}]}}
    kustomization = """
    # overlays/team/kustomization.yaml
    configMapGenerator: [{name: settings, literals: [a=b]}]
    """
    project = example_project(tmp_path, yaml.safe_dump(made("example.com/v1", "Thing", pod=pod)), kustomization)
    assert trainops("build", "overlays/team", cwd=project).out.count("name: settings-") == 2
