from tests.support.projects import JOB, example_project, findings

POOLS = """
# clusters/gpu.yaml
nodePools:
  - {name: cpu, nodes: 2, allocatable: {cpu: 7}}
  - name: h100
    nodes: 2
    allocatable: {cpu: 96, nvidia.com/gpu: 8}
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
extendedResourceToleration: true
"""


def test_a_malformed_device_name_is_one_finding(tmp_path):
    job = JOB + "    resourcesPerNode: {requests: {cpu: 8}, limits: {gpu: 8}}\n"
    assert [found["rule"] for found in findings(example_project(tmp_path, job, POOLS))] == ["invalid-resources"]
