"""What a repository adopts. No forge runs here, so the scripts run under bash with a forge's variables."""

import base64
import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.live.helpers import http_server
from tests.support import needs
from tests.support.objects import write_tree
from tests.support.projects import JOB, OBJECTS, RUNTIME, edit, example_project, load, trainops
from tests.support.repositories import commit, git
from trainops._project import installation

BIN = Path(sys.executable).parent
ACTION = needs.REPOSITORY / "action.yml"
GITLAB = needs.REPOSITORY / "docs/examples/gitlab-ci.yml"
WORKFLOW = ".github/workflows/trainops.yaml"


def run(folder, *command, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "GITHUB_"))}
    environment = inherited | {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def head(folder):
    return git(folder, "rev-parse", "HEAD").strip()


@pytest.fixture
def origin(tmp_path):
    """A repository whose project lies in `ml/`, with its files generated."""
    assert (
        trainops("generate", cwd=example_project(commit(write_tree(tmp_path / "origin", {"a": ""})) / "ml", JOB)).status
        == 0
    )
    return commit(tmp_path / "origin")


def test_the_workflows_pass_actionlint(tmp_path):
    assert trainops("init", tmp_path).status == 0
    write_tree(commit(tmp_path), {".trainops/action.yml": ACTION.read_text()})
    for folder in (tmp_path, needs.REPOSITORY):
        result = run(folder, needs.program("actionlint"), WORKFLOW)
        assert (result.returncode, result.stdout) == (0, "")
    edit(tmp_path / WORKFLOW, "project: .", "porject: .")
    assert "porject" in run(tmp_path, needs.program("actionlint"), WORKFLOW).stdout


def test_a_new_project_keeps_the_platform_s_files_with_the_platform(tmp_path):
    assert trainops("init", tmp_path).status == 0
    lines = (tmp_path / ".github/CODEOWNERS").read_text().splitlines()
    owners = dict(line.split() for line in lines if line.startswith("/"))
    assert owners["/policies/"] == owners["/clusters/"] == owners["/.github/"] != owners["/overlays/vision/"]


@pytest.fixture
def private_repository(tmp_path):
    """git's own HTTP server, behind the token `s3 cret`. Gives its URL and a commit that is not the newest."""
    repository = commit(write_tree(tmp_path / "trainops", {"action.yml": "pinned"}))
    pinned = head(repository)
    commit(write_tree(repository, {"action.yml": "newer"}))
    login = base64.b64encode(b"x-access-token:s3 cret").decode()

    def answer(request, body):
        if request.headers["Authorization"] != f"Basic {login}":
            return 401, b"", ("WWW-Authenticate", 'Basic realm="git"')
        advertise = ["--advertise-refs"] * (request.command == "GET")
        command = ["git", "upload-pack", "--stateless-rpc", *advertise, repository]
        served = subprocess.run(
            command, input=body, capture_output=True, env=os.environ | {"GIT_PROTOCOL": "version=2"}
        )
        return 200, served.stdout, ("Content-Type", "application/x-git-upload-pack-advertisement")

    with http_server(answer) as port:
        yield f"http://127.0.0.1:{port}/trainops.git", pinned


def shell(folder, script, **variables):
    return run(folder, needs.program("bash"), "-ec", script, GIT_TERMINAL_PROMPT=0, **variables)


def test_the_workflow_fetches_its_commit_from_a_private_repository(tmp_path, private_repository, monkeypatch):
    url, pinned = private_repository
    record = {"url": url.replace("//", "//me:mine@"), "vcs_info": {"vcs": "git", "commit_id": pinned}}
    monkeypatch.setattr(installation, "_pip_record", lambda: record)
    project = tmp_path / "project"
    assert "add the secret TRAINOPS_TOKEN" in trainops("init", "--minimal", project).out
    workflow = load(project / WORKFLOW)
    assert workflow["env"] == {"TRAINOPS_URL": url, "TRAINOPS_REF": pinned}
    script = workflow["jobs"]["review"]["steps"][1]["run"]
    refused = shell(project, script, TRAINOPS_TOKEN="", **workflow["env"])
    assert refused.returncode == 1 and "::error" in refused.stdout
    fetched = shell(project, script, TRAINOPS_TOKEN="s3 cret", **workflow["env"])
    assert (fetched.returncode, fetched.stdout) == (0, "")
    assert (project / ".trainops/action.yml").read_text() == "pinned"
    assert "s3 cret" not in (project / ".trainops/.git/config").read_text()


def test_the_gitlab_job_fetches_from_a_private_repository(tmp_path, private_repository):
    url, pinned = private_repository
    job = load(GITLAB)["trainops"]
    script = job["before_script"][0] + 'cat "$source/action.yml"'
    for ref, content in ((job["variables"]["TRAINOPS_REF"], "newer"), (pinned, "pinned")):
        result = shell(tmp_path, script, TRAINOPS_URL=url, TRAINOPS_REF=ref, TRAINOPS_TOKEN="s3 cret", TMPDIR=tmp_path)
        assert result.stdout == content


@pytest.mark.parametrize("url", ["ssh://git@example.com:22/ml/t.git", "git@example.com:ml/t.git"])
def test_a_checkout_is_pinned_to_its_commit_and_its_origin_over_https(tmp_path, monkeypatch, url):
    checkout = commit(write_tree(tmp_path, {"generator/trainops/a": ""}))
    git(checkout, "remote", "add", "origin", url)
    monkeypatch.setattr(installation, "_pip_record", lambda: {"url": checkout.as_uri(), "dir_info": {}})
    assert installation.installed_from() == ("https://example.com/ml/t.git", head(checkout))


def act(origin, temporary, target, **variables):
    """The Action's review, in a clone of depth one. Its exit status, the lines that the runner obeys, its summary."""
    checkout = temporary / "checkout"
    shutil.rmtree(checkout, ignore_errors=True)
    git(temporary, "clone", "--quiet", "--depth=1", origin.as_uri(), checkout)
    if not (temporary / "trainops").exists():
        (temporary / "trainops").symlink_to(BIN.parent)
    write_tree(temporary, {"summary": "", "output": ""})
    script = next(step["run"] for step in load(ACTION)["runs"]["steps"] if step["id"] == "review")
    given = {"PROJECT": "ml", "BASE": "", "STRICT": "false", "TARGET": target, "GITHUB_REF": "refs/pull/1/merge"}
    files = {
        "RUNNER_TEMP": temporary,
        "GITHUB_STEP_SUMMARY": temporary / "summary",
        "GITHUB_OUTPUT": temporary / "output",
    }
    result = run(
        checkout,
        needs.program("bash"),
        "-eo",
        "pipefail",
        "-c",
        script,
        GITHUB_SHA=head(checkout),
        **given | files | variables,
    )
    stop, *lines = result.stdout.splitlines()
    obeyed = lines[lines.index(f"::{stop.removeprefix('::stop-commands::')}::") + 1 :]
    return (
        result.returncode,
        [line for line in obeyed if line.startswith("::error")],
        (temporary / "summary").read_text(),
    )


def test_the_action_annotates_a_refused_update_and_writes_the_summary(origin, tmp_path):
    base = head(origin)
    edit(origin / "ml" / OBJECTS, "resnet:1.0", "resnet:2.0")
    trainops("generate", cwd=origin / "ml")
    status, [annotation], summary = act(commit(origin), tmp_path, base)
    assert status == 1
    assert annotation.startswith(f"::error file=ml/{OBJECTS},line=9,")
    assert summary.startswith("### 1 update refused")
    assert Path((tmp_path / "output").read_text().strip().removeprefix("review=")).read_text() == summary


def test_the_action_compares_with_the_commit_that_the_merge_rests_on(origin, tmp_path):
    stale = head(origin)
    for old, new in (("name: resnet", "name: second"), ("name: second", "name: third")):
        edit(origin / "ml" / OBJECTS, old, new)
        trainops("generate", cwd=origin / "ml")
        commit(origin)
    status, errors, summary = act(origin, tmp_path, stale)
    assert (status, errors) == (0, [])
    assert "TrainJob/second" in summary and "TrainJob/resnet" not in summary


def test_the_action_passes_a_branch_that_is_only_behind(origin, tmp_path):
    git(origin, "branch", "behind")
    edit(origin / "ml" / OBJECTS, "resnet:1.0", "resnet:2.0")
    trainops("generate", cwd=origin / "ml")
    target = head(commit(origin))
    git(origin, "checkout", "--quiet", "behind")
    commit(write_tree(origin, {"a": "changed"}))
    status, errors, summary = act(origin, tmp_path, target, GITHUB_REF="refs/heads/behind")
    assert (status, errors) == (0, [])
    assert "No object changes" in summary


def test_without_a_base_the_action_still_fails_on_files_that_are_out_of_date(origin, tmp_path):
    edit(origin / "ml" / OBJECTS, "name: resnet", "name: second")
    status, annotations, summary = act(commit(origin), tmp_path, "")
    assert (status, summary) == (1, "")
    assert ["title=out-of-date" in each for each in annotations] == [True, True]


def test_the_gitlab_job_leaves_its_reports_whether_it_fails_or_not(origin):
    job, project, base = load(GITLAB)["trainops"], origin / "ml", head(origin)
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for failures, verdict in ((0, "No object changes"), (1, "1 update refused")):
        assert run(project, needs.program("bash"), "-ec", "\n".join(job["script"]), **variables).returncode == failures
        assert ElementTree.parse(project / job["artifacts"]["reports"]["junit"]).getroot().get("failures") == str(
            failures
        )
        assert verdict in (project / job["artifacts"]["paths"][0]).read_text()
        edit(project / OBJECTS, "resnet:", "other/resnet:")


def test_the_hooks_install_by_git_url_and_run_under_pre_commit(origin, tmp_path):
    needs.module("pre_commit")
    if not (needs.REPOSITORY / ".git").exists():
        needs.lacking("needs a git checkout")
    config = f"""
    repos:
      - repo: {needs.REPOSITORY.as_uri()}
        rev: {head(needs.REPOSITORY)}
        hooks:
          - {{id: trainops-check, args: [-C, ml]}}
          - {{id: trainops-validate, files: ^loose/}}
    """
    write_tree(origin, {".pre-commit-config.yaml": config, "loose/job.yaml": JOB, "loose/runtime.yaml": RUNTIME})

    def pre_commit():
        git(origin, "add", "--all")
        result = run(origin, sys.executable, "-m", "pre_commit", "run", PRE_COMMIT_HOME=tmp_path / "cache")
        return result.returncode, result.stdout

    status, printed = pre_commit()
    assert (status, printed.count("Passed")) == (0, 2), printed
    edit(origin / "ml" / OBJECTS, "name: resnet", "name: second")
    edit(origin / "loose/job.yaml", "torch-distributed", "torch-distribuited")
    status, printed = pre_commit()
    assert (status, printed.count("Failed")) == (1, 2), printed
    assert "out of date" in printed and "loose/job.yaml:7:11: error[missing-runtime]" in printed


def test_the_validate_hook_checks_a_job_with_its_runtime_whichever_a_commit_touches(tmp_path):
    hook = next(hook for hook in load(needs.REPOSITORY / ".pre-commit-hooks.yaml") if hook["id"] == "trainops-validate")
    files = {
        "prod/jobs/job.yaml": JOB + "    env: [{name: PET_NNODES, value: '4'}]\n",
        "prod/runtime.yaml": RUNTIME,
        "prod/other.yaml": RUNTIME.replace("torch-distributed", "other"),
        "dev/runtime.yaml": RUNTIME.replace("torch: {}", "trch: {}"),
        "chart/runtime.yaml": "kind: TrainingRuntime\n{{ end }}: [",
    }
    commit(write_tree(tmp_path, files))
    for touched in (["prod/jobs/job.yaml"], ["prod/runtime.yaml"], ["prod/jobs/job.yaml", "prod/other.yaml"]):
        result = trainops(*hook["entry"].split()[1:], *touched, "--format", "json", cwd=tmp_path)
        assert [finding["rule"] for finding in result.json["findings"]] == ["reserved-env"]
    assert trainops(*hook["entry"].split()[1:], "prod/other.yaml", cwd=tmp_path).status == 0
