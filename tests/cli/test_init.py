import os
import re
import subprocess
import sys

from tests.live.helpers import run
from tests.support import needs
from tests.support.needs import REPOSITORY, lacking
from tests.support.objects import write_tree
from tests.support.projects import load, trainops, tree
from tests.support.repositories import git


def test_a_new_project_generates_this_repository_s_manifests_without_a_finding(tmp_path):
    assert trainops("init", "new", cwd=tmp_path).status == 0
    result = trainops("generate", "--format", "json", cwd=tmp_path / "new")
    assert (result.status, result.json["findings"], result.json["waived"]) == (0, [], [])
    assert tree(tmp_path / "new/manifests") == tree(REPOSITORY / "manifests")


def test_a_minimal_project_is_small_and_has_nothing_to_report(tmp_path):
    assert trainops("init", "--minimal", cwd=tmp_path).status == 0
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) <= 14
    for flags in ([], ["--check", "--strict"]):
        assert trainops("generate", "--quiet", *flags, cwd=tmp_path) == (0, "", "")
    assert trainops("policy", "test", cwd=tmp_path).status == 0


def test_the_job_of_a_minimal_project_trains_on_this_machine(tmp_path):
    needs.module("torch")
    trainops("init", "--minimal", cwd=tmp_path)
    result = run("--job", "regression", cwd=tmp_path)
    assert result.status == 0, result.err
    losses = [float(loss) for loss in re.findall(r"loss (\S+) ranks 2", result.out)]
    assert losses[-1] < losses[0] / 10


def test_init_overwrites_nothing(tmp_path):
    write_tree(tmp_path, {"mine/Makefile": "mine", "taken/policies/platform.yaml": "mine", "blocked/base": "a file"})
    assert "kept your Makefile" in trainops("init", "mine", cwd=tmp_path).out
    assert (tmp_path / "mine/Makefile").read_text() == "mine"
    before = tree(tmp_path)
    assert [trainops("init", name, cwd=tmp_path).status for name in ("mine", "taken", "blocked")] == [2, 2, 2]
    assert tree(tmp_path) == before


def test_a_wheel_built_from_a_git_url_works_outside_the_checkout(tmp_path):
    if not (REPOSITORY / ".git").exists():
        lacking("needs a git checkout")
    commit = git(REPOSITORY, "rev-parse", "HEAD").strip()
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    source = f"git+{REPOSITORY.as_uri()}@{commit}"
    subprocess.run([*pip, "install", "--no-deps", "--target", "site", source], cwd=tmp_path, check=True)
    script = (
        "import sys; sys.path.insert(0, 'site'); from trainops._cli import main; assert 'site' in main.__file__;"
        "commands = ['init new', '-C new generate', 'init --minimal small', '-C small generate --strict', 'explain'];"
        "sys.exit(any(main.main(command.split()) for command in commands))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)
    assert (tmp_path / "new/.gitattributes").exists()
    assert (tmp_path / "new/manifests/clusters/gpu-east/vision/trainjob-resnet.yaml").exists()

    workflow = load(tmp_path / "small/.github/workflows/trainops.yaml")
    fetch = workflow["jobs"]["review"]["steps"][1]["run"]
    subprocess.run(["bash", "-ec", fetch], cwd=tmp_path / "small", env=os.environ | workflow["env"], check=True)
    assert git(tmp_path / "small/.trainops", "rev-parse", "HEAD").strip() == commit
