import shutil

import pytest

from tests.support.generating import TEAM, generate, released, verdicts
from tests.support.objects import write_tree
from tests.support.projects import JOB, OBJECTS, edit, example_project, trainops
from tests.support.repositories import commit, git

REFUSED = [("immutable-field", "error")]


def edit_the_job(project):
    edit(project / OBJECTS, "resnet:1.0", "resnet:2.0")
    assert generate(project).status == 0


@pytest.mark.parametrize("command", [("generate", "--check"), ("diff",)])
@pytest.mark.parametrize("lost", ["manifests/clusters", "manifests/clusters/gpu/team/trainjob-resnet.yaml"])
def test_a_base_that_git_cannot_read_is_status_2(tmp_path, lost, command):
    edit_the_job(released(tmp_path, JOB))
    name = git(tmp_path, "rev-parse", f"main:{lost}").strip()
    (tmp_path / ".git/objects" / name[:2] / name[2:]).unlink()
    result = trainops(*command, "--base", "main", cwd=tmp_path)
    assert result.status == 2
    assert "git cannot" in result.err


def test_a_hook_in_a_linked_work_tree_gets_the_same_answer(tmp_path, monkeypatch):
    generate(example_project(tmp_path / "main/sub", JOB))
    git(commit(tmp_path / "main"), "worktree", "add", "--quiet", tmp_path / "linked")
    edit_the_job(tmp_path / "linked/sub")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "main/.git/worktrees/linked"))
    assert verdicts(generate(tmp_path / "linked/sub", "--check", "--base", "main")) == REFUSED


@pytest.mark.parametrize("base", ["main...", "main...HEAD", "...main"])
def test_a_branch_that_is_merely_behind_passes_against_the_merge_base(tmp_path, base):
    git(released(tmp_path, JOB), "branch", "mine")
    (tmp_path / TEAM / "trainjob-resnet.yaml").unlink()  # main prunes the job, and later starts another of that name
    edit_the_job(commit(tmp_path))
    git(commit(tmp_path), "checkout", "--quiet", "mine")
    assert verdicts(generate(tmp_path, "--check", "--base", "main")) == REFUSED
    assert generate(tmp_path, "--check", "--base", base).status == 0
    edit_the_job(tmp_path)
    assert verdicts(generate(tmp_path, "--check", "--base", base)) == REFUSED


def test_a_range_gets_a_remedy_that_works(tmp_path):
    result = trainops("diff", "--base", "main..HEAD", cwd=released(tmp_path, JOB))
    assert (result.status, "write `main...`" in result.err) == (2, True)


class TestSourcesInASubmodule:
    @pytest.fixture
    def project(self, tmp_path):
        shared = commit(write_tree(tmp_path / "shared", {"kustomization.yaml": "resources: [j.yaml]", "j.yaml": JOB}))
        project = commit(example_project(tmp_path / "project"))
        git(project, "-c", "protocol.file.allow=always", "submodule", "add", shared, "base")
        edit(project / "overlays/team/kustomization.yaml", "objects.yaml", "objects.yaml, ../../base")
        generate(project)
        (project / OBJECTS).write_text("apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}\nbogus: 1\n")
        return commit(project)

    def test_an_old_error_is_not_the_change_s(self, project):
        assert generate(project, "--check", "--base", "main").status == 0
        assert trainops("diff", "--base", "main", "--format", "json", cwd=project).json["findings"] == []

    def test_one_that_git_cannot_read_is_status_2(self, project):
        shutil.rmtree(project / ".git/modules")
        (project / "base/.git").unlink()
        result = generate(project, "--check", "--base", "main")
        assert (result.status, "git submodule update --init base" in result.err) == (2, True)
