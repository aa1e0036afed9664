import pytest

from tests.rules.trainer.builders import (
    batch_job,
    job,
    places,
    runtime,
    said,
)

OPTIONS, HOOK = "argocd.argoproj.io/sync-options", "argocd.argoproj.io/hook"
TTL = {"ttlSecondsAfterFinished": 600}


@pytest.mark.parametrize(
    ("annotation", "value", "severity"),
    [
        (OPTIONS, "Replace=true, Force=true", "error"),
        (OPTIONS, "Replace=true", "warning"),
        (HOOK, "PostSync", "warning"),
        ("helm.sh/hook", "post-install,post-upgrade", "warning"),
        (OPTIONS, "Prune=false", None),
        (HOOK, "Skip", None),
    ],
)
def test_annotations_that_recreate_a_job(tmp_path, annotation, value, severity):
    found = said(tmp_path, "rerun-on-sync", runtime(), job({"annotations": {annotation: value}}))
    assert places(found) == ([(severity, value)] if severity else [])


@pytest.mark.parametrize(("trainer", "which"), [("2.1", "a completed or failed job"), ("2.3", "a failed job")])
def test_a_jobsets_ttl_reruns_the_job(tmp_path, trainer, which):
    (found,) = said(tmp_path, "rerun-after-ttl", runtime(jobset=TTL), job(), trainer=trainer)
    assert (found.severity, found.at) == ("warning", "ttlSecondsAfterFinished: 600")
    assert which in found.message


def test_argo_cd_brings_a_plain_job_back(tmp_path):
    assert places(said(tmp_path, "rerun-after-ttl", batch_job(spec=TTL))) == [
        ("warning", "ttlSecondsAfterFinished: 600")
    ]


def test_deadlines_and_hooks_are_fine(tmp_path):
    hook = batch_job({"annotations": {HOOK: "PreSync"}}, TTL)
    assert said(tmp_path, "rerun-after-ttl", runtime(), job(spec={"activeDeadlineSeconds": 600}), hook) == []
