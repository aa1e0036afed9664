import pytest

from tests.rules.trainer.builders import (
    job,
    obj,
    places,
    runtime,
    said,
)

OPTIONS, WAVE = "argocd.argoproj.io/sync-options", "argocd.argoproj.io/sync-wave"
NO_APPLICATIONS = {"trainops.yaml": {"argocd": {}}}


def wave(number, **more):
    return {"annotations": {WAVE: str(number)}, **more}


def config_map(size, option=None):
    return obj("v1", "ConfigMap", "big", {"annotations": {OPTIONS: option}} if option else {}, data={"a": "x" * size})


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ((runtime(), job(wave(-2))), [("error", "'-2'")]),
        ((runtime(metadata=wave(3)), job()), [("error", "'3'")]),
        ((runtime(), job(wave(-1, name="early"))), [("warning", "'-1'")]),
        ((runtime(), job(wave(-1, name="past-own"))), []),
        ((runtime(metadata=wave(1)), job(wave(2))), []),
        ((job(wave(-9), {"runtimeRef": {"name": "torch-distributed"}}),), []),
    ],
)
def test_a_job_comes_after_its_runtime(tmp_path, objects, expected):
    assert places(said(tmp_path, "job-before-runtime", *objects)) == expected


@pytest.mark.parametrize(
    ("annotation", "value", "count"),
    [
        (OPTIONS, "Delete=false,prune=false", 1),
        (OPTIONS, "CreateNamespace=true", 1),
        (WAVE, "first", 1),
        (OPTIONS, "Prune=confirm, ServerSideApply=true", 0),
        (WAVE, "-12", 0),
    ],
)
def test_annotations_that_argo_cd_ignores(tmp_path, annotation, value, count):
    account = obj("v1", "ServiceAccount", "trainer", {"annotations": {annotation: value}})
    assert places(said(tmp_path, "ignored-sync-annotation", account)) == [("warning", value)] * count


@pytest.mark.parametrize(
    ("big", "files", "expected"),
    [
        (config_map(300_000, "ServerSideApply=false"), {}, [("error", "ServerSideApply=false")]),
        (config_map(300_000), NO_APPLICATIONS, [("warning", "ConfigMap")]),
        (config_map(300_000, "ServerSideApply=true"), NO_APPLICATIONS, []),
        (config_map(300_000), {}, []),
        (config_map(200_000, "ServerSideApply=false"), {}, []),
    ],
)
def test_a_large_object_needs_server_side_apply(tmp_path, big, files, expected):
    assert places(said(tmp_path, "too-large-to-apply", big, files=files)) == expected
