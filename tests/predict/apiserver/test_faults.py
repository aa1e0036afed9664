import pytest

from tests.support.kubernetes_cases import DISAGREEMENTS, FAULTS, job
from tests.support.verdicts import our_faults, our_verdict
from trainops._documents.paths import spell
from trainops._k8s.versions import Version

KUBERNETES = Version(1, 34)


@pytest.mark.parametrize("case", FAULTS, ids=lambda case: case.title)
def test_one_cause_gives_one_fault_at_its_field(case):
    for release in case.releases:
        faults = our_faults(case.body, release, case.before)
        if case.gives is None:
            assert faults == [], release
        else:
            rule, field = case.gives.split()
            assert [(fault.rule, fault.outcome or "runs") for fault in faults] == [(rule, case.outcome)], release
            assert spell(faults[0].path).endswith(field)


@pytest.mark.parametrize("case", DISAGREEMENTS, ids=lambda case: case.title)
def test_what_the_server_once_judged_otherwise(case):
    assert {our_verdict(case.body, release, case.before).outcome for release in case.releases} == {case.outcome}


@pytest.mark.parametrize(
    ("body", "message", "remedy"),
    [
        (job({"imagePullPolicy": "always"}), "`imagePullPolicy` cannot be `always`", "did you mean `Always`?"),
        (
            job(pod={"volumes": [{"name": "keys", "secret": {"secretName": "keys", "defaultMode": 600}}]}),
            "a file mode is at most 511 (octal 0777), and `defaultMode` is 600",
            "write `0600`, or `384` in decimal",
        ),
        (
            job({"resources": {"requests": {"nvidia.com/gpu": 8}}}),
            "`nvidia.com/gpu` is requested without a limit, and it needs an equal one",
            "add `nvidia.com/gpu: 8` under `limits`",
        ),
        (
            job({"volumeMounts": [{"name": "dta", "mountPath": "/data"}]}, {"volumes": [{"name": "data"}]}),
            "the pod has no volume `dta`",
            "did you mean `data`?",
        ),
    ],
)
def test_a_fault_says_what_to_write(body, message, remedy):
    assert [(fault.message, fault.help) for fault in our_faults(body, KUBERNETES)] == [(message, remedy)]


def test_every_fault_is_found_in_one_run():
    body = job({"image": "", "ports": [{"containerPort": 0}]}, {"hostname": "A"}, job={"backoffLimit": -1})
    rules = {fault.rule for fault in our_faults(body, KUBERNETES)}
    assert rules == {"missing-image", "invalid-port", "invalid-pod", "invalid-job"}


def test_a_secret_is_never_shown():
    body = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "pull"},
        "type": "kubernetes.io/dockerconfigjson",
        "immutable": True,
        "stringData": {".dockerconfigjson": "hunter2", "token": "hunter2"},
    }
    faults = our_faults(body, KUBERNETES, body | {"stringData": {".dockerconfigjson": "{}", "token": "hunter1"}})
    assert faults
    assert not any("hunter" in fault.message + fault.help for fault in faults)


@pytest.mark.parametrize(
    "annotations",
    [{"argocd.argoproj.io/hook": "PreSync"}, {"argocd.argoproj.io/sync-options": "Force=true,Replace=true"}],
)
def test_a_job_that_argo_cd_makes_anew_may_change(annotations):
    changed = job({"image": "other"}) | {"metadata": {"name": "train", "annotations": annotations}}
    assert our_faults(changed, KUBERNETES, job()) == []
