"""A cluster's move to another Trainer release is an update of the jobs that it has."""

import pytest

from tests.support.generating import generate, job, released, verdicts
from tests.support.projects import OBJECTS, RUNTIME, edit

PLACED = """
    # overlays/team/kustomization.yaml
    transformers: [pool.yaml]
    # overlays/team/pool.yaml
    apiVersion: trainops/v1
    kind: RuntimePatch
    metadata: {name: pool}
    manager: example.com/a
    pod: {spec: {nodeSelector: {pool: h100}}}
"""


def moved(folder, old, new, *texts):
    released(folder, *texts, f'# clusters/gpu.yaml\ntrainer: "{old}"')
    edit(folder / "clusters/gpu.yaml", old, new)
    return folder


@pytest.mark.parametrize(
    ("mode", "expected"), [("fail", ("patch-on-running-job", "error")), ("keep", ("job-kept", "warning"))]
)
def test_a_running_job_cannot_gain_the_new_releases_patches(tmp_path, mode, expected):
    moved(tmp_path, "2.1", "2.3", job(mode), PLACED)
    assert expected in verdicts(generate(tmp_path, "--base", "main"))


def test_a_job_that_both_releases_build_alike_passes(tmp_path):
    result = generate(moved(tmp_path, "2.2", "2.3", job("fail"), PLACED), "--base", "main")
    assert (result.status, verdicts(result)) == (0, [])


def test_a_job_that_the_new_release_builds_otherwise_is_a_warning(tmp_path):
    """Trainer 2.3 merges a job's resources with its runtime's, where 2.2 replaced them."""
    limits = f"resources: {{limits: {{memory: 8Gi}}}}\n{' ' * 22}volumeMounts:"
    runtime = "# overlays/platform/runtime.yaml\n" + RUNTIME.replace("volumeMounts:", limits)
    moved(tmp_path, "2.2", "2.3", job("fail") + "    resourcesPerNode: {limits: {cpu: 4}}\n", runtime)
    result = generate(tmp_path, "--base", "main")
    assert result.status == 0 and ("frozen-jobset", "warning") in verdicts(result)


def test_a_value_whose_type_changes_cannot_be_edited_to_fit(tmp_path):
    moved(tmp_path, "2.1", "2.3", job("fail") + "    numProcPerNode: auto\n")
    edit(tmp_path / OBJECTS, "auto", "2")
    assert ("immutable-field", "error") in verdicts(generate(tmp_path, "--base", "main"))
