"""Other people's runtimes and jobs get no false error on the releases whose fields they fit."""

import pytest

from tests.support.needs import shared
from tests.support.projects import trainops

RELEASES = ("2.0", "2.1", "2.2", "2.3")
# The first and last release that each sample fits. The rest fit all.
FITS = {
    "kubeflow-example-02-runtime-patches": ("2.2", "2.3"),
    "kubeflow-example-04-volcano-integration": ("2.1", "2.3"),
    "kubeflow-job-flux-lammps": ("2.2", "2.3"),
    "kubeflow-runtime-flux": ("2.2", "2.3"),
    "kubeflow-runtime-jax": ("2.2", "2.3"),
    "kubeflow-runtime-torchtune-llama3.2-1b": ("2.2", "2.3"),
    "kubeflow-runtime-xgboost": ("2.2", "2.3"),
    "nvidia-runtime-torch": ("2.0", "2.1"),
    "odh-job-mpi-sft": ("2.2", "2.3"),
    "odh-job-mpi-sft-podtemplateoverrides": ("2.1", "2.1"),
    "odh-runtime-mpi-sft": ("2.1", "2.3"),
    "odh-runtime-torch-rocm": ("2.0", "2.1"),
}
RUNTIMES = {
    "canonical-job-mpi": "canonical-runtime-mpi",
    "kubeflow-example-01-multi-node": "kubeflow-runtime-torch",
    "kubeflow-example-02-runtime-patches": "kubeflow-runtime-torch",
    "kubeflow-example-03-kueue-integration": "kubeflow-runtime-torch",
    "kubeflow-job-flux-lammps": "kubeflow-runtime-flux",
    "odh-job-mpi-sft": "odh-runtime-mpi-sft",
    "odh-job-mpi-sft-podtemplateoverrides": "odh-runtime-mpi-sft",
}
# True faults, which Trainer's webhook refuses and its CRDs do not.
REFUSED = {
    ("odh-job-mpi-sft", "2.2"): ["invalid-patch-manager"],  # the manager has no domain
    ("odh-job-mpi-sft", "2.3"): ["invalid-patch-manager"],
    ("kubeflow-example-05-multi-step", "2.3"): ["missing-initializer"],  # nothing is mounted as `initializer`
}


@pytest.mark.parametrize("release", RELEASES)
def test_no_sample_gets_a_false_error(release):
    folder, errors, checked = shared("upstream", "samples", "trainer"), [], 0
    for sample in sorted(folder.glob("*.yaml")):
        first, last = FITS.get(sample.stem, (RELEASES[0], RELEASES[-1]))
        if first <= release <= last:
            files = [sample.name, *([f"{RUNTIMES[sample.stem]}.yaml"] if sample.stem in RUNTIMES else [])]
            versions = ("--trainer", release, "--kubernetes", "1.32")
            report = trainops("validate", *files, *versions, "--format", "json", cwd=folder).json
            found = [each for each in report["findings"] if each["severity"] == "error"]
            if [each["rule"] for each in found] != REFUSED.get((sample.stem, release), []):
                errors.append((sample.name, [each["message"] for each in found]))
            if sample.stem in RUNTIMES and not found:
                assert "kind: JobSet" in trainops("render", *files, *versions, cwd=folder).out
            checked += 1
    assert checked
    assert errors == []
