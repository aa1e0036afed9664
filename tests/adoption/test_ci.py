"""What a repository adopts. No forge runs here, so the scripts run under bash with a forge's variables."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import needs
from tests.support.objects import write_tree
from tests.support.projects import JOB, OBJECTS, RUNTIME, edit, example_project, load, trainops
from tests.support.repositories import commit, git
from trainops import __version__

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
    assert load(tmp_path / WORKFLOW)["env"]["TRAINOPS_TAG"] == f"v{__version__}"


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
