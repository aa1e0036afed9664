import pytest

from tests.support.objects import write_tree
from tests.support.projects import JOB, edit, example_project, findings

SECOND = JOB.replace("name: resnet", "name: second")


def test_a_job_in_a_subfolder_that_nothing_lists_is_a_warning_at_its_kind(tmp_path):
    write_tree(example_project(tmp_path, JOB), {"overlays/team/jobs/second.yaml": SECOND})
    [finding] = findings(tmp_path)
    assert (finding["rule"], finding["severity"]) == ("unlisted-job-file", "warning")
    assert (finding["file"], finding["line"]) == ("overlays/team/jobs/second.yaml", 2)


@pytest.mark.parametrize(
    "files",
    [
        {"values.yaml": "epochs: 3\n"},
        {"broken.yaml": "{{ template }}: ["},
        {"account.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}\n"},
        {"variant/kustomization.yaml": "resources: [second.yaml]\n", "variant/second.yaml": SECOND},
    ],
    ids=lambda files: next(iter(files)),
)
def test_other_files_may_lie_beside_the_jobs(tmp_path, files):
    write_tree(example_project(tmp_path, JOB) / "overlays/team", files)
    assert findings(tmp_path) == []


@pytest.mark.parametrize("selection", [(), ("--overlay", "team")])
def test_a_file_that_another_overlay_lists_is_listed(tmp_path, selection):
    files = {
        "overlays/team/second.yaml": SECOND,
        "overlays/other/kustomization.yaml": "namespace: other\nresources: [../team/second.yaml]\n",
    }
    write_tree(example_project(tmp_path, JOB), files)
    edit(tmp_path / "trainops.yaml", "kind: Project\n", "kind: Project\nkustomize: {loadRestrictor: none}\n")
    assert findings(tmp_path, *selection) == []
