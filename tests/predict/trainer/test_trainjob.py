import pytest

from tests.predict.cluster import blamed, cluster, container, env, job, predict, runtime, step, verdicts
from trainops._predict.jobset.controller import children
from trainops._predict.trainer.predict import predict_jobset, predict_runtime

TORCH = "mlPolicy: {torch: {}}"
MPI = runtime("mlPolicy: {mpi: {}}", step("launcher"), step(ancestor=None))
CLAIM = "accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}"
MOUNTED = step(container="volumeMounts: [{name: scratch, mountPath: /scratch}]")


def claims(spec=CLAIM):
    return f"volumeClaimPolicies: [{{templates: [{{metadata: {{name: scratch}}, spec: {{{spec}}}}}]}}]"


def test_env_in_a_patch_is_refused_even_when_the_runtime_is_unknown():
    text = job(pods=["containers: [{name: model-initializer, env: [{name: A, value: b}]}]"])
    assert blamed(text) == [("forbidden-env-patch", "env:")]
    workload = predict(text)
    assert "`spec.initializer.model.env`" in workload.faults[0].help
    assert not workload.built and not workload.pod_sets


def test_a_refused_job_has_no_later_faults():
    text = runtime(TORCH) + job("trainer: {env: [{name: PET_NNODES, value: '2'}]}", name="n" * 60)
    assert verdicts(predict(text)) == [("reserved-env", "rejected")]


def test_a_job_that_only_a_misspelt_patch_names_has_no_pods_for_rules_to_fault():
    patched = job(pods=["nodeSelector: {pool: h100}"]).replace("name: node", "name: nod")
    workload = predict(runtime() + patched)
    assert verdicts(workload) == [("unknown-patch-target", "stuck")]
    assert [pods.name for pods in workload.pod_sets] == ["node"]


def test_a_job_whose_jobset_is_refused_still_counts_as_built():
    workload = predict(runtime() + job(name="n" * 52))
    assert [fault.message for fault in workload.faults] == [
        "the name may have 48 characters with this runtime, and has 52"
    ]
    assert workload.built and workload.objects[0].kind == "JobSet"


@pytest.mark.parametrize(("length", "expected"), [(43, []), (44, [("name-too-long", "generateName: " + "n" * 44)])])
def test_a_generated_name_counts_its_suffix(length, expected):
    assert blamed(runtime() + job(name="n" * length, field="generateName")) == expected


def test_the_tightest_limit_on_the_name_is_the_one_reported():
    text = runtime("mlPolicy: {}", step("dataset-initializer", None), step()) + job(name="n" * 60)
    [fault] = predict(text).faults
    assert "may have 33 characters" in fault.message


@pytest.mark.parametrize(("text", "rule"), [(runtime(TORCH), "invalid-job"), (MPI, "oversized-hostfile")])
def test_two_billion_nodes_are_one_finding_at_the_count(text, rule):
    assert blamed(text + job("trainer: {numNodes: 2000000000}")) == [(rule, "numNodes: 2000000000")]


@pytest.mark.parametrize(
    ("own", "patch", "line"),
    [
        (
            step(pod="volumes: [{name: data, emptyDir: {}}]"),
            "volumes: [{name: data, configMap: {name: c}}]",
            "configMap:",
        ),
        (
            step(pod="volumes: [{name: data, secret: {secretName: s}}]"),
            "volumes: [{name: data, emptyDir: {}}]",
            "emptyDir: {}",
        ),
        (step(pod="nodeName: gpu-1"), "schedulingGates: [{name: example.com/wait}]", "schedulingGates:"),
        (step(), "containers: [{name: nod, securityContext: {runAsUser: 1}}]", "name: nod"),
        (step(pod="dnsPolicy: None"), "nodeSelector: {pool: a}", "dnsPolicy: None"),
    ],
)
def test_a_clash_is_blamed_on_the_patch_and_a_broken_runtime_on_itself(own, patch, line):
    assert [found for _, found in blamed(runtime("mlPolicy: {}", own) + job(pods=[patch]))] == [line]


def test_raising_a_limit_over_the_runtimes_request_is_blamed_on_the_job():
    own = step(container="resources: {requests: {nvidia.com/gpu: 1}, limits: {nvidia.com/gpu: 1}}")
    text = runtime(TORCH, own) + job("trainer: {resourcesPerNode: {limits: {nvidia.com/gpu: 8}}}")
    assert blamed(text) == [("invalid-resources", "nvidia.com/gpu: 8")]


def test_a_patch_may_add_the_trainers_container_when_the_job_gives_its_image():
    text = runtime("mlPolicy: {}", step(container="name: sidecar"))
    workload = predict(text + job("trainer: {image: example.com/own:1}", pods=["containers: [{name: node}]"]))
    assert verdicts(workload) == []
    assert container(workload)["image"] == "example.com/own:1"


def test_a_patch_keeps_the_name_of_a_reference_that_it_does_not_mention():
    text = runtime("mlPolicy: {}", step(pod="volumes: [{name: c, configMap: {name: settings}}]"))
    workload = predict(text + job(pods=["volumes: [{name: c, configMap: {defaultMode: 256}}]"]))
    assert workload.pod_sets[0].spec["volumes"] == [
        {"name": "c", "configMap": {"name": "settings", "defaultMode": 256}}
    ]


def test_zeros_are_kept_only_where_go_keeps_them():
    volumes = "[{name: a, csi: {driver: d, readOnly: false}}, {name: b, nfs: {server: s, path: /, readOnly: false}}]"
    pod = f"{{volumes: {volumes}, hostPID: false, enableServiceLinks: false, nodeSelector: {{spot: ''}}}}"
    spec = predict(runtime("mlPolicy: {}", step(pod=pod, job="replicas: 0", ancestor=None)) + job()).pod_sets[0]
    assert spec.size == 1
    assert [volume.get("csi") or volume["nfs"] for volume in spec.spec["volumes"]] == [
        {"driver": "d", "readOnly": False},
        {"server": "s", "path": "/"},
    ]
    assert (spec.spec.get("hostPID"), spec.spec["enableServiceLinks"]) == (None, False)
    assert spec.spec["nodeSelector"] == {"spot": ""}


def test_a_count_written_with_a_decimal_point_is_whole():
    assert env(predict(runtime(TORCH) + job("trainer: {numNodes: 2.0}")))["PET_NNODES"] == "2"


def test_a_field_that_a_webhook_would_write_as_null_is_reported():
    clone = CLAIM + ", dataSource: {kind: PersistentVolumeClaim, name: seed}"
    assert blamed(runtime("mlPolicy: {}", MOUNTED, jobset=claims(clone)) + job()) == [("missing-field", "dataSource:")]


def test_a_claim_template_is_checked_as_a_claim():
    workload = predict(runtime("mlPolicy: {}", MOUNTED, jobset=claims("accessModes: [ReadWriteMany]")) + job())
    assert [(fault.outcome, "storage" in fault.message) for fault in workload.faults] == [("stuck", True)]


def test_a_pod_group_is_checked_against_its_schema():
    text = runtime("{mlPolicy: {}, podGroupPolicy: {coscheduling: {}}}") + job("trainer: {numNodes: 0}")
    assert blamed(text) == [("invalid-value", "numNodes: 0")]


def test_a_job_for_another_cluster_has_pods_and_no_objects():
    workload = predict(runtime() + job("managedBy: kueue.x-k8s.io/multikueue", name="n" * 60))
    assert (workload.built, workload.objects, len(workload.pod_sets)) == (True, (), 1)
    assert verdicts(workload) == [("name-too-long", None)]


def test_pod_sets_know_all_that_must_be_complete_before_them():
    second = step("b", None, job="{replicas: 3, dependsOn: [{name: a, status: Complete}]}")
    text = runtime("mlPolicy: {}", step("a", None), second, step(job="dependsOn: [{name: b, status: Ready}]"))
    pod_sets = predict(text + job("trainer: {numNodes: 4}")).pod_sets
    assert [(each.name, each.size, each.after) for each in pod_sets] == [
        ("a", 1, ()),
        ("b", 3, ("a",)),
        ("node", 4, ("a",)),
    ]


def test_children_are_what_jobset_and_the_job_controller_make():
    made, pod = children(predict(runtime("mlPolicy: {}", MOUNTED, jobset=claims()) + job()))
    assert (made.title, pod.title, pod.namespace) == ("Job/fit-node-0", "Pod/fit-node-0-0", "team")
    assert pod.labels["jobset.sigs.k8s.io/replicatedjob-name"] == "node"
    assert pod.spec["subdomain"] == "fit"
    assert pod.spec["volumes"] == [{"name": "scratch", "persistentVolumeClaim": {"claimName": "scratch-fit"}}]
    assert pod.trace() == pod.body


@pytest.mark.parametrize(
    ("own", "expected"),
    [
        (step(container="image: ''"), []),
        (MOUNTED, [("unknown-volume", None, "warning")]),
        (step(pod="dnsPolicy: None"), [("invalid-pod", None, None)]),
        (step(job="replicas: 2"), [("replicated-step", "rejected", None)]),
    ],
)
def test_a_runtime_alone_is_judged_by_what_no_job_can_mend(own, expected):
    [found], target = cluster(runtime(TORCH, own))
    workload = predict_runtime(found, target)
    assert workload.hypothetical
    assert [(fault.rule, fault.outcome, fault.severity) for fault in workload.faults] == expected


def jobset(name="direct", image="example.com/fit:1", spec=""):
    return f"""
        apiVersion: jobset.x-k8s.io/v1alpha2
        kind: JobSet
        metadata: {{name: {name}, namespace: team}}
        spec:
          {spec}
          replicatedJobs:
            - name: work
              replicas: 2
              template: {{spec: {{template: {{spec: {{containers: [{{name: main, image: '{image}'}}]}}}}}}}}
    """


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (jobset(), []),
        (jobset(name="3d"), [("invalid-name", "rejected")]),
        (jobset(name="n" * 57), [("name-too-long", "rejected")]),
        (jobset(spec="coordinator: {replicatedJob: work}"), [("invalid-coordinator", "rejected")]),
        (jobset(image=""), [("missing-image", "stuck")]),
    ],
)
def test_a_jobset_that_a_person_wrote_is_refused_at_once(text, expected):
    [found], target = cluster(text)
    assert verdicts(predict_jobset(found, target)) == expected


def test_the_pods_of_a_jobset_cannot_change():
    [old], _ = cluster(jobset())
    [new], target = cluster(jobset(image="example.com/fit:2"))
    assert verdicts(predict_jobset(old, target, old)) == []
    assert verdicts(predict_jobset(new, target, old)) == [("frozen-jobset", "rejected")]
