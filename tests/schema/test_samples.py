"""Other people's manifests get no false error."""

import pytest

from tests.support import needs
from tests.support.apiserver import private_server
from tests.support.objects import resources
from trainops._k8s.versions import Version
from trainops._schema.catalog import schemas_for
from trainops._schema.check import check_object

# The Trainer releases that a sample was written for, where those are not all.
FITS = {
    "kubeflow-example-02-runtime-patches": (2, 3),
    "kubeflow-example-04-volcano-integration": (1, 2, 3),
    "kubeflow-runtime-flux": (2, 3),
    "kubeflow-runtime-jax": (2, 3),
    "kubeflow-runtime-torchtune-llama3.2-1b": (2, 3),
    "kubeflow-runtime-xgboost": (2, 3),
    "nvidia-runtime-torch": (0, 1),
    "odh-job-mpi-sft": (2, 3),
    "odh-job-mpi-sft-podtemplateoverrides": (1,),
    "odh-runtime-mpi-sft": (1, 2, 3),
    "odh-runtime-torch-rocm": (0, 1),
}


def faults(file, minor):
    schemas = schemas_for(Version(1, 34), Version(2, minor))
    found = (check_object(schemas, each) for each in resources(file.read_text()))
    return [fault.message for own in found for fault in own]


@pytest.mark.parametrize("minor", range(4))
def test_trainer_samples_have_faults_just_on_the_releases_that_they_do_not_fit(minor):
    files = list(needs.shared("upstream", "samples", "trainer").glob("*.yaml"))
    assert len(files) > len(FITS)
    faulty = {file.stem for file in files if faults(file, minor)}
    assert faulty == {name for name, releases in FITS.items() if minor not in releases}


def test_the_samples_of_trainers_neighbours_have_one_fault_which_the_server_confirms():
    folders = (needs.shared("upstream", "samples", name) for name in ("legacy", "katib", "pipelines"))
    found = {file: messages for folder in folders for file in folder.glob("*.yaml") if (messages := faults(file, 3))}
    assert {file.name: messages for file, messages in found.items()} == {
        "mpijob-v2beta1-pi-intel.yaml": ["`command` has no value"]
    }
    # On a server of its own: both MPIJob versions have one CRD name.
    with private_server("mpi-operator-v0.8.0") as server:
        assert (
            "command in body must be of type array" in server.apply(next(iter(found)).read_text(), dry_run=True).message
        )
