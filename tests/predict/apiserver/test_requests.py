import pytest
import yaml

from trainops._k8s.quantities import nanos
from trainops._k8s.requests import pod_limits, pod_requests

ONE_CPU = "{resources: {requests: {cpu: 1}}}"
FOUR_CPUS = "{resources: {requests: {cpu: 4}}}"
SIDECAR = "{restartPolicy: Always, resources: {requests: {cpu: 2}}}"


@pytest.mark.parametrize(
    ("spec", "cpu"),
    [
        (f"containers: [{ONE_CPU}, {FOUR_CPUS}]", 5),
        ("containers: [{resources: {limits: {cpu: 3}}}]", 3),
        ("containers: [{resources: {limits: {cpu: 3}, requests: {cpu: 0}}}]", 0),
        (f"containers: [{ONE_CPU}], initContainers: [{FOUR_CPUS}, {FOUR_CPUS}]", 4),
        (f"containers: [{FOUR_CPUS}], initContainers: [{SIDECAR}]", 6),
        (f"containers: [{ONE_CPU}], initContainers: [{SIDECAR}, {FOUR_CPUS}]", 6),
        (f"containers: [{ONE_CPU}], initContainers: [{FOUR_CPUS}, {SIDECAR}]", 4),
        (f"containers: [{ONE_CPU}], overhead: {{cpu: 250m}}", "1250m"),
        (f"containers: [{ONE_CPU}], resources: {{requests: {{cpu: 8}}}}", 8),
        (f"containers: [{ONE_CPU}], resources: {{limits: {{cpu: 8}}}}", 1),
        ("containers: [{}], resources: {limits: {cpu: 8}}", 8),
    ],
)
def test_a_pod_requests_what_it_holds_at_its_peak(spec, cpu):
    assert pod_requests(yaml.safe_load(f"{{{spec}}}")) == {"cpu": nanos(cpu)}


def test_overhead_adds_only_to_limits_that_exist():
    spec = {"containers": [{"resources": {"limits": {"cpu": 1}}}], "overhead": {"cpu": 1, "memory": "1Gi"}}
    assert pod_limits(spec) == {"cpu": nanos(2)}
