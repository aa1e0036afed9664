import pytest

from tests.rules.trainer.builders import (
    deployment,
    job,
    obj,
    patch,
    places,
    pytorch_job,
    replicated,
    runtime,
    said,
)

OPT_OUT = {"sidecar.istio.io/inject": "false"}
ENABLED = {"istio-injection": "enabled"}
SHARED = job(spec={"runtimeRef": {"name": "torch-distributed"}})


def namespace(labels):
    return obj("v1", "Namespace", "team", {"labels": labels})


@pytest.mark.parametrize("labels", [ENABLED, {"istio.io/rev": "stable"}])
def test_the_namespace_injects(tmp_path, labels):
    assert places(said(tmp_path, "istio-sidecar", namespace(labels), SHARED)) == [("warning", "runtimeRef:")]


def test_it_injects_into_v1_jobs_too(tmp_path):
    assert places(said(tmp_path, "istio-sidecar", namespace(ENABLED), pytorch_job(2))) == [("warning", "PyTorchJob")]


def test_a_misplaced_opt_out_is_reported_whatever_the_namespace(tmp_path):
    on_job_template = replicated()
    on_job_template["template"]["metadata"]["annotations"] = OPT_OUT
    for name, objects in {
        "job": (runtime(), job({"labels": OPT_OUT})),
        "runtime": (runtime(metadata={"annotations": OPT_OUT}), job()),
        "template": (runtime(on_job_template), job()),
    }.items():
        found = said(tmp_path / name, "istio-sidecar", *objects)
        assert places(found) == [("warning", "sidecar.istio.io/inject: 'false'")]


@pytest.mark.parametrize(
    "objects",
    [
        (namespace({}), SHARED),
        (namespace({"istio-injection": "disabled", "istio.io/rev": "stable"}), SHARED),
        (namespace(ENABLED), runtime(replicated(labels=OPT_OUT)), job({"labels": OPT_OUT})),
        (namespace(ENABLED), runtime(replicated(pod={"hostNetwork": True})), job()),
        (
            namespace(ENABLED),
            SHARED | {"spec": SHARED["spec"] | {"runtimePatches": [patch(metadata={"annotations": OPT_OUT})]}},
        ),
        (namespace(ENABLED), deployment()),
    ],
)
def test_no_sidecar_reaches_training(tmp_path, objects):
    assert said(tmp_path, "istio-sidecar", *objects) == []
