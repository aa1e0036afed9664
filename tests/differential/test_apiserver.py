"""The harness itself: a comparison with a server that accepts everything would prove nothing."""

JOB = """
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: harness}
spec: {runtimeRef: {name: torch}}
"""


def test_a_dry_run_is_defaulted_and_not_stored(apiserver):
    stored = apiserver.apply(JOB, dry_run=True).expect()
    assert stored["spec"]["runtimeRef"]["kind"] == "ClusterTrainingRuntime"
    assert apiserver.get(apiserver.path(stored)).status == 404


def test_validation_is_strict(apiserver):
    assert "runtimRef" in apiserver.apply(JOB.replace("runtimeRef", "runtimRef"), dry_run=True).message


def test_the_guest_has_no_rights(apiserver):
    assert apiserver.apply(JOB, dry_run=True, token=apiserver.guest_token).status == 403
