import pytest

from tests.support.generating import TEAM, generate, job, released, verdicts
from tests.support.projects import OBJECTS, edit, example_project, trainops, tree

FINISHED = "clusters/gpu/finished.yaml"


def attempt(project, number):
    edit(project / OBJECTS, "annotations: {", f'annotations: {{trainops/attempt: "{number}", ')


def review(project):
    return trainops("diff", "--base", "main", "--format", "json", cwd=project).json


def names(project):
    return [path.stem.removeprefix("trainjob-") for path in (project / TEAM).glob("trainjob-*")]


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("mode", ["fail", "keep", "rerun"])
def test_a_later_attempt_takes_the_place_of_the_job(tmp_path, mode, is_edited):
    [first] = names(released(tmp_path, job(mode)))
    attempt(tmp_path, 2)
    if is_edited:
        edit(tmp_path / OBJECTS, "resnet:1.0", "resnet:1.1")
    assert verdicts(generate(tmp_path, "--base", "main")) == []
    [second] = names(tmp_path)
    assert second.startswith("resnet-try2")
    [started] = review(tmp_path)["started"]
    assert started["note"] == f"in place of `{first}`"


def test_the_first_attempt_is_the_job_itself(tmp_path):
    before = tree(released(tmp_path, job("rerun")) / "manifests")
    attempt(tmp_path, 1)
    assert (generate(tmp_path).status, tree(tmp_path / "manifests")) == (0, before)


@pytest.mark.parametrize("number", ["0", "two", "2.5", "02"])
def test_an_attempt_is_a_number(tmp_path, number):
    attempt(example_project(tmp_path, job("fail")), number)
    assert verdicts(generate(tmp_path)) == [("invalid-setting", "error")]


def test_a_name_that_grows_too_long_says_why(tmp_path):
    attempt(released(tmp_path, job("fail").replace("name: resnet", f"name: {'a' * 47}")), 2)
    [finding] = generate(tmp_path).json["findings"]
    assert (finding["rule"], finding["line"]) == ("name-too-long", 4)
    assert "-try2" in finding["help"]


def finish(project, name):
    (project / FINISHED).parent.mkdir(exist_ok=True)
    entry = f"{{namespace: team, name: {name}}}"
    (project / FINISHED).write_text(f"apiVersion: trainops/v1\nkind: FinishedJobs\njobs: [{entry}]\n")


@pytest.mark.parametrize(("mode", "runs_again"), [("fail", False), ("keep", False), ("rerun", True)])
def test_a_finished_job_leaves_and_an_edit_starts_it_only_under_rerun(tmp_path, mode, runs_again):
    finish(tmp_path, *names(released(tmp_path, job(mode))))
    assert (verdicts(generate(tmp_path, "--base", "main")), names(tmp_path)) == ([], [])
    assert (len(review(tmp_path)["finished"]), review(tmp_path)["pruned"]) == (1, [])
    edit(tmp_path / OBJECTS, "resnet:1.0", "resnet:1.1")
    assert (generate(tmp_path).status, bool(names(tmp_path))) == (0, runs_again)


def test_an_emptied_record_does_not_start_its_jobs_again(tmp_path):
    finish(tmp_path, *names(released(tmp_path, job("fail"))))
    generate(tmp_path)
    (tmp_path / FINISHED).write_text("")
    assert (generate(tmp_path).status, names(tmp_path)) == (1, [])


@pytest.mark.parametrize("path", ["clusters/gpu/finished.yml", "clusters/old-name/finished.yaml"])
def test_a_record_that_no_cluster_reads_does_not_start_its_jobs_again(tmp_path, path):
    finish(tmp_path, *names(released(tmp_path, job("fail"))))
    generate(tmp_path)
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / FINISHED).rename(tmp_path / path)
    assert (verdicts(generate(tmp_path)), names(tmp_path)) == ([("invalid-setting", "error")], [])


def test_a_misspelt_kind_in_the_record_is_an_error(tmp_path):
    finish(tmp_path, *names(released(tmp_path, job("fail"))))
    edit(tmp_path / FINISHED, "{namespace", "{kind: Trainjob, namespace")
    assert verdicts(generate(tmp_path)) == [("invalid-setting", "error")]
