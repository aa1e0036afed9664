"""Templates inside other objects, and the pod sets of Kubernetes' own kinds."""

import pytest

from tests.support.kubernetes_cases import job
from tests.support.objects import resources
from trainops._documents.resources import resource
from trainops._k8s.versions import Version
from trainops._predict.apiserver.validation.jobs import job_faults
from trainops._predict.apiserver.validation.pods import pod_faults
from trainops._predict.apiserver.validation.workloads import predict_builtin
from trainops._predict.model.workload import TargetCluster
from trainops._schema.catalog import schemas_for

KUBERNETES, TRAINER = Version(1, 34), Version(2, 3)
TARGET = TargetCluster(KUBERNETES, TRAINER, schemas_for(KUBERNETES, TRAINER), lambda identity: None)
(HOLDER,) = resources("""\
    kind: Holder
    metadata: {name: train}
    job:
      spec:
        template:
          spec:
            restartPolicy: Never
            priority: 5
            priorityClassName: high
            containers:
              - name: main
                image: busybox
                volumeMounts: [{name: data, mountPath: /data}]
    """)


def predicted(body):
    return predict_builtin(resource(body, lambda: body), TARGET)


def test_a_fault_in_a_job_template_is_stuck_at_its_line():
    (fault,) = job_faults(HOLDER, ("job",), HOLDER.body["job"], KUBERNETES)
    assert (fault.rule, fault.outcome) == ("unknown-volume", "stuck")
    assert str(HOLDER.position(fault.path)) == "input.yaml:13:35"


def test_a_volume_that_the_controller_adds_may_be_mounted():
    assert job_faults(HOLDER, ("job",), HOLDER.body["job"], KUBERNETES, ["data"]) == []


def test_a_priority_is_compared_with_its_class_once_that_is_known():
    (high,) = resources("{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 7}")
    template = HOLDER.body["job"]["spec"]["template"]
    (fault,) = pod_faults(
        HOLDER, ("job", "spec", "template"), template, KUBERNETES, ["data"], {high.identity: high}.get
    )
    assert fault.message == "`priority` is `5`, but the PriorityClass `high` has `7`"


@pytest.mark.parametrize(
    ("counts", "size"),
    [({}, 1), ({"completions": 8}, 1), ({"parallelism": 4}, 4), ({"parallelism": 4, "completions": 2}, 2)],
)
def test_a_job_runs_no_more_pods_than_it_needs(counts, size):
    (pods,) = predicted(job(job=counts)).pod_sets
    assert (pods.size, pods.path) == (size, ("spec", "template"))


def test_a_rejected_job_has_no_pods():
    assert predicted(job({"image": ""})).pod_sets == ()


def test_other_kinds_are_no_workloads():
    assert predicted({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "a"}}) is None
