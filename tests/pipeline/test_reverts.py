"""A refused edit that was merged freezes its Application, and undoing it must pass the gate."""

import pytest

from tests.support.generating import generate, released, verdicts
from tests.support.projects import JOB, OBJECTS, edit, trainops
from tests.support.repositories import commit, git


def merge(project, old, new):
    edit(project / OBJECTS, old, new)
    assert generate(project).status == 0
    return commit(project)


@pytest.fixture
def frozen(tmp_path):
    return merge(released(tmp_path / "project", JOB), "resnet:1.0", "resnet:2.0")


def test_a_refused_edit_says_that_it_freezes_the_application(frozen):
    edit(frozen / OBJECTS, "resnet:2.0", "resnet:3.0")
    [finding] = generate(frozen, "--base", "main").json["findings"]
    assert finding["rule"] == "immutable-field" and "freeze the whole Application" in finding["help"]


def test_a_revert_that_git_shows_passes(frozen):
    merge(frozen, "resnet:2.0", "resnet:3.0")
    edit(frozen / OBJECTS, "resnet:3.0", "resnet:1.0")
    assert generate(frozen, "--base", "main").status == 0
    assert trainops("diff", "--base", "main", "--format", "json", cwd=frozen).json["refused"] == []


def test_going_back_to_another_refused_version_is_no_revert(frozen):
    merge(frozen, "resnet:2.0", "resnet:3.0")
    edit(frozen / OBJECTS, "resnet:3.0", "resnet:2.0")
    assert verdicts(generate(frozen, "--base", "main")) == [("immutable-field", "error")]


def test_an_earlier_job_of_the_same_name_is_not_what_the_cluster_holds(tmp_path):
    merge(released(tmp_path, JOB), "name: resnet", "name: other")
    edit(tmp_path / OBJECTS, "resnet:1.0", "resnet:2.0")
    merge(tmp_path, "name: other", "name: resnet")
    edit(tmp_path / OBJECTS, "resnet:2.0", "resnet:1.0")
    assert generate(tmp_path, "--base", "main").status == 1


@pytest.mark.parametrize(("name", "status"), [("resnet", 0), ("team/resnet", 0), ("other/resnet", 1)])
def test_a_shallow_clone_needs_the_flag(frozen, tmp_path, name, status):
    clone = tmp_path / "clone"
    git(tmp_path, "clone", "--quiet", "--depth=1", frozen.as_uri(), clone)
    edit(clone / OBJECTS, "resnet:2.0", "resnet:1.0")
    assert generate(clone, "--base", "main").status == 1
    assert generate(clone, "--base", "main", "--accept-revert", name).status == status


def test_the_flag_needs_a_base(frozen):
    assert trainops("generate", "--accept-revert", "resnet", cwd=frozen).status == 2
