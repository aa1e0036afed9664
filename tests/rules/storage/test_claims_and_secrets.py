import pytest

from tests.rules.trainer.builders import job, obj, replicated, runtime, said

WAVE, HOOK = "argocd.argoproj.io/sync-wave", "argocd.argoproj.io/hook"
MOUNTING = runtime(
    replicated(
        pod={"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]},
        volumeMounts=[{"name": "data", "mountPath": "/data"}],
    )
)


def claim(annotations=None, **spec):
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Ti"}}, **spec}
    return obj("v1", "PersistentVolumeClaim", "data", {"annotations": annotations or {"a": "b"}}, spec=spec)


def storage_class(mode):
    return obj("storage.k8s.io/v1", "StorageClass", "shared", provisioner="example.com/csi", volumeBindingMode=mode)


def severities(found):
    return [finding.severity for finding in found]


@pytest.mark.parametrize(("name", "expected"), [("shared", []), ("sharde", ["error"]), ("gp3", ["warning"])])
def test_a_storage_class_is_held_against_those_in_view(tmp_path, name, expected):
    objects = MOUNTING, job(), claim(storageClassName=name), storage_class("Immediate")
    assert severities(said(tmp_path, "missing-reference", *objects)) == expected


def test_with_no_class_in_view_any_may_exist(tmp_path):
    assert said(tmp_path, "missing-reference", MOUNTING, job(), claim(storageClassName="gp3")) == []


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([job(), claim({WAVE: "-1"}, storageClassName="shared"), storage_class("WaitForFirstConsumer")], ["error"]),
        ([job({"annotations": {WAVE: "1"}}), claim(storageClassName="shared")], ["warning"]),
        ([job(), claim({WAVE: "1"})], ["warning"]),
        ([job({"annotations": {HOOK: "PreSync"}}), claim()], ["warning"]),
        ([job(), claim({WAVE: "-1"}, storageClassName="shared"), storage_class("Immediate")], []),
        ([job(), claim({WAVE: "-1"}, volumeName="disk")], []),
        ([job(), claim()], []),
    ],
)
def test_a_claim_and_its_job_must_not_wait_for_each_other(tmp_path, objects, expected):
    assert severities(said(tmp_path, "claim-blocks-sync", MOUNTING, *objects)) == expected


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"data": [{"secretKey": "WANDB_API_KEY"}]}, ["error"]),
        ({"data": [{"secretKey": "key"}]}, []),
        ({"data": [{"secretKey": "key"}], "target": {"template": {"data": {"config": "x"}}}}, ["error"]),
        ({"data": [{"secretKey": "other"}], "dataFrom": [{"extract": {"key": "ml"}}]}, []),
    ],
)
def test_an_external_secret_that_lists_its_keys_has_no_others(tmp_path, spec, expected):
    reading = job(env=[{"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "wandb", "key": "key"}}}])
    secret = obj("external-secrets.io/v1", "ExternalSecret", "wandb", spec=spec)
    assert severities(said(tmp_path, "missing-key", runtime(), reading, secret)) == expected
