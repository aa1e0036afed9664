import pytest

from tests.rules.trainer.builders import (
    env,
    job,
    patch,
    patched,
    places,
    plain_pod,
    runtime,
    said,
)


def host_path(path):
    return {"volumes": [{"name": "disk", "hostPath": {"path": path}}]}


def test_privilege_that_a_patch_adds(tmp_path):
    raised = patched(patch(containers=[{"name": "node", "securityContext": {"privileged": True}}]))
    found = said(tmp_path, "privileged-container", runtime(), raised, policy="error")
    assert places(found) == [("error", "privileged: true")]


def test_only_listed_capabilities_may_be_added(tmp_path):
    pod = plain_pod(securityContext={"privileged": False, "capabilities": {"add": ["CAP_IPC_LOCK", "SYS_ADMIN"]}})
    found = said(tmp_path, "privileged-container", pod, policy={"allowCapabilities": ["IPC_LOCK"]})
    assert places(found) == [("error", "SYS_ADMIN")]


@pytest.mark.parametrize(
    ("pod", "at"),
    [
        (plain_pod({"hostPID": True}), "hostPID: true"),
        (plain_pod(ports=[{"containerPort": 80, "hostPort": 8080}]), "8080"),
        (plain_pod(host_path("/mnt/scratch-other")), "/mnt/scratch-other"),
        (plain_pod(host_path("/mnt")), "/mnt"),
        (plain_pod(host_path("/mnt/scratch/team")), None),
        (plain_pod({"hostNetwork": True, "hostIPC": False}, ports=[{"containerPort": 80, "hostPort": 80}]), None),
    ],
)
def test_host_access(tmp_path, pod, at):
    found = said(tmp_path, "host-access", pod, policy={"allow": ["hostNetwork"], "allowPaths": ["/mnt/scratch/"]})
    assert places(found) == ([("error", at)] if at else [])


@pytest.mark.parametrize(
    "variables",
    [
        *(env(**{name: "example"}) for name in ("HF_TOKEN", "WANDB_API_KEY", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD")),
        env(LICENSE="example"),
        env(TRACKING_URI="postgres://ml:example@db/runs"),
    ],
)
def test_a_credential_in_plain_text(tmp_path, variables):
    (found,) = said(tmp_path, "plain-credential", runtime(), job(env=variables), policy={"names": ["LICEN?E"]})
    assert found.at == variables[0]["value"]
    assert "example" not in found.message


def test_what_only_looks_like_a_credential(tmp_path):
    variables = [
        *env(MAX_TOKENS="4096", EOS_TOKEN="</s>", TOKENIZERS_PARALLELISM="no", AWS_ACCESS_KEY_ID="id", HF_TOKEN=""),
        *env(USE_TOKEN="true", SSH_PRIVATE_KEY="/keys/id", HUB_TOKEN="$(HF_TOKEN)", DEMO_TOKEN="public"),
        *env(DB="postgres://ml:$(PASSWORD)@db/runs", REPO="ssh://git@example.com:22/ml"),
        {"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password", "optional": True}}},
    ]
    assert said(tmp_path, "plain-credential", runtime(), job(env=variables), policy={"exempt": ["DEMO_*"]}) == []
