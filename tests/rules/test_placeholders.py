import pytest

from tests.support.projects import JOB, RUNTIME, example_project, findings


@pytest.mark.parametrize(
    ("old", "new", "rule", "variable"),
    [
        ("resnet:1.0", "resnet:${TAG}", "unexpanded-placeholder", "${TAG}"),
        ("resnet:1.0", "resnet:${TAG:-1.0}", "unexpanded-placeholder", "${TAG:-1.0}"),
        ("registry.example.com/ml/resnet", "$REGISTRY/resnet", "unexpanded-placeholder", "$REGISTRY"),
        ("resnet:1.0", "resnet:{{ .Values.tag }}", "unexpanded-placeholder", "{{ .Values.tag }}"),
        ("name: resnet", "name: resnet-$(RUN)", "invalid-name", "$(RUN)"),
        ("name: torch-distributed", "name: ${RUNTIME}", "missing-runtime", "${RUNTIME}"),
        ("  trainer:\n", "  trainer:\n    numNodes: ${NODES}\n", "wrong-type", "${NODES}"),
        ("  trainer:\n", "  trainer:\n    resourcesPerNode: {limits: {cpu: ${CPUS}}}\n", "invalid-yaml", "${CPUS}"),
    ],
)
def test_the_help_names_the_placeholder(tmp_path, old, new, rule, variable):
    [found] = findings(example_project(tmp_path, JOB.replace(old, new)))
    assert (found["rule"], found["severity"]) == (rule, "error")
    assert f"nothing expands `{variable}`" in found["help"]


def test_a_variable_in_a_script_is_left_alone(tmp_path):
    job = JOB.replace("[torchrun, train.py]", "[bash, -c, 'torchrun ${HOME}/train.py']")
    assert findings(example_project(tmp_path, job)) == []


def test_a_runtime_whose_jobs_bring_their_image_gets_a_warning(tmp_path):
    runtime = "# overlays/platform/runtime.yaml\n" + RUNTIME.replace("2.13.0", "${TAG}")
    [found] = findings(example_project(tmp_path, JOB, runtime))
    assert (found["rule"], found["severity"]) == ("unexpanded-placeholder", "warning")
