"""A violation in a predicted pod stands at the line that set the value."""

import pytest

from tests.policy.vap.support import binding, policy, text_of
from tests.support.projects import JOB, OBJECTS, example_project, findings

RESOURCES = """\
    resourcesPerNode:
      limits:
        cpu: "96"
        memory: 64Gi
        nvidia.com/gpu: 8
"""


def amount(name):
    return f"quantity(c.resources.requests['{name}']).asInteger()"


CPU, MEMORY, GPU = map(amount, ("cpu", "memory", "nvidia.com/gpu"))


@pytest.mark.parametrize(
    ("condition", "line"),
    [
        (f"{CPU} <= 11 * {GPU}", 'cpu: "96"'),
        (f"11 * {GPU} >= {CPU}", 'cpu: "96"'),
        (f"{GPU} <= 4", "nvidia.com/gpu: 8"),
        (f"{CPU} < 100 && {MEMORY} < 1000", "memory: 64Gi"),
        (f"{GPU} < 8 || {MEMORY} > 100000000000", "memory: 64Gi"),
    ],
)
def test_a_request_that_comes_from_a_limit_is_blamed_on_that_limit(tmp_path, condition, line):
    expression = f"object.spec.containers.all(c, !has(c.resources.requests) || {condition})"
    policies = text_of(policy(expression, rule={"resources": ["pods"]}), binding())
    project = example_project(tmp_path, JOB + RESOURCES, f"# policies/house.yaml\n{policies}")
    (found,) = [finding for finding in findings(project) if finding["severity"] == "error"]
    assert found["file"] == OBJECTS
    assert (project / OBJECTS).read_text().splitlines()[found["line"] - 1].strip() == line
