import shutil

import pytest

from tests.support.generating import TEAM, generate, released, verdicts
from tests.support.objects import write_tree
from tests.support.projects import JOB, OBJECTS, SETTINGS, edit, trainops, tree

KUSTOMIZATION = "overlays/team/kustomization.yaml"
CLUSTER = "clusters/gpu.yaml"
ACCIDENT = ("accidental-removal", "error")


@pytest.fixture
def project(tmp_path):
    write_tree(tmp_path, {"clusters/west.yaml": SETTINGS[CLUSTER].replace("name: gpu", "name: west")})
    return released(tmp_path, JOB)


def writing(path, text):
    return lambda project: write_tree(project, {path: text})


def moving(path, new):
    def move(project):
        (project / new).parent.mkdir(exist_ok=True)
        (project / path).rename(project / new)

    return move


def replacing(path, link=None):
    def replace(project):
        shutil.rmtree(project / path) if (project / path).is_dir() else (project / path).unlink()
        (project / path).symlink_to(link) if link else (project / path).mkdir()

    return replace


ACCIDENTS = {
    "an emptied file": writing(OBJECTS, ""),
    "a file cut off after its header": writing(OBJECTS, "# The team's jobs\n---\n"),
    "a kustomization cut off above resources": writing(KUSTOMIZATION, "namespace: team\n"),
    "a kustomization cut off below resources": writing(KUSTOMIZATION, "namespace: team\nresources:\n"),
    "a kustomization cut off after a generator": writing(KUSTOMIZATION, "configMapGenerator: [{name: a}]\n"),
    "an empty overlay folder": replacing("overlays/team"),
    "a dangling overlay link": replacing("overlays/team", "../teams/team"),
    "a misspelt glob": lambda project: edit(project / CLUSTER, "[overlays/*]", "[overlays/platform, overlays/x*]"),
    "a cluster file in a subfolder": moving(CLUSTER, "clusters/gpu/gpu.yaml"),
    "a cluster file with another suffix": moving(CLUSTER, "clusters/gpu.yaml.orig"),
    "a hidden cluster file": moving(CLUSTER, "clusters/.old.yaml"),
}
ON_PURPOSE = {
    "an empty list of resources": writing(KUSTOMIZATION, "namespace: team\nresources: []\n"),
    "a deleted overlay": lambda project: shutil.rmtree(project / "overlays/team"),
    "an excluded overlay": lambda project: edit(project / CLUSTER, "overlays: ", "exclude: [team]\noverlays: "),
    "a deleted cluster file": lambda project: (project / CLUSTER).unlink(),
    "a cluster file put away": moving(CLUSTER, "attic/gpu.yaml"),
}


@pytest.mark.parametrize("accident", ACCIDENTS)
def test_an_accident_is_an_error_and_the_files_stay(project, accident):
    before = tree(project / "manifests")
    ACCIDENTS[accident](project)
    result = generate(project)
    assert result.status == 1
    assert ACCIDENT in verdicts(result)
    assert tree(project / "manifests") == before


@pytest.mark.parametrize("removal", ON_PURPOSE)
def test_removing_on_purpose_passes(project, removal):
    ON_PURPOSE[removal](project)
    assert generate(project).status == 0
    assert not (project / TEAM / "trainjob-resnet.yaml").exists()


def test_an_empty_file_or_folder_that_removes_nothing_is_no_fault(project):
    write_tree(project, {"overlays/team/later.yaml": ""})
    edit(project / KUSTOMIZATION, "objects.yaml", "objects.yaml, later.yaml")
    (project / "overlays/new").mkdir()
    assert verdicts(generate(project)) == []


def test_one_team_s_empty_folder_does_not_stop_the_others(project):
    replacing("overlays/team")(project)
    edit(project / "overlays/platform/runtime.yaml", "2.13.0", "2.14.0")
    changed = [change["path"] for change in generate(project).json["changes"]]
    assert changed
    assert all("/platform/" in path for path in changed)


def test_an_emptied_patch_does_not_restart_a_job(tmp_path):
    trainops("init", "--minimal", tmp_path)
    generate(tmp_path)
    before = tree(tmp_path / "manifests")
    (tmp_path / "overlays/sandbox/code.yaml").write_text("")
    assert ACCIDENT in verdicts(generate(tmp_path))
    assert tree(tmp_path / "manifests") == before
