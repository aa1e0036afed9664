import shutil

import pytest

from tests.support.needs import shared
from tests.support.objects import write_tree
from tests.support.projects import OBJECTS, SETTINGS, example_project, findings, trainops

CLUSTER = SETTINGS["clusters/gpu.yaml"]


@pytest.fixture
def project(tmp_path):
    """The stock runtimes as bases, and upstream's example of a patch as the team's job."""
    samples = shared("upstream", "samples", "trainer")
    example_project(tmp_path, "# overlays/platform/kustomization.yaml\nresources: [../../runtimes]")
    write_tree(tmp_path, {"clusters/gpu.yaml": CLUSTER + "existing: [{kind: ServiceAccount, name: training-sa}]\n"})
    stock = {path.name: path.read_bytes() for path in samples.glob("kubeflow-runtime-*.yaml")}
    write_tree(tmp_path / "runtimes", stock | {"kustomization.yaml": f"resources: {sorted(stock)}\n"})
    shutil.copy(samples / "kubeflow-example-02-runtime-patches.yaml", tmp_path / OBJECTS)
    return tmp_path


def test_stock_runtimes_and_an_example_job_generate(project):
    result = trainops("generate", cwd=project)
    assert result.status == 0, result.out
    assert len(list(project.glob("manifests/clusters/gpu/team/trainjob-*.yaml"))) == 1


def test_env_moved_into_the_patch_is_refused_at_that_line(project):
    lines = (project / OBJECTS).read_text().splitlines()
    pod_field = next(line for line in reversed(lines) if line.strip().startswith("nodeSelector:"))
    indent, at = pod_field[: -len(pod_field.lstrip())], lines.index(pod_field)
    lines[at:at] = [f"{indent}containers:", f"{indent}- name: node", f"{indent}  env: [{{name: A, value: b}}]"]
    (project / OBJECTS).write_text("\n".join(lines))
    [finding] = [each for each in findings(project) if each["severity"] == "error"]
    assert (finding["rule"], finding["file"], finding["line"]) == ("forbidden-env-patch", OBJECTS, at + 3)
    assert "spec.trainer.env" in finding["help"]
