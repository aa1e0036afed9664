import subprocess
import sys

from tests.support.needs import REPOSITORY, lacking
from tests.support.objects import write_tree
from tests.support.projects import trainops, tree
from tests.support.repositories import git


def test_a_new_project_generates_this_repository_s_manifests_without_a_finding(tmp_path):
    assert trainops("init", "new", cwd=tmp_path).status == 0
    result = trainops("generate", "--format", "json", cwd=tmp_path / "new")
    assert (result.status, result.json["findings"], result.json["waived"]) == (0, [], [])
    assert tree(tmp_path / "new/manifests") == tree(REPOSITORY / "manifests")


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
    subprocess.run([*pip, "wheel", "--no-deps", f"git+{REPOSITORY.as_uri()}@{commit}"], cwd=tmp_path, check=True)
    subprocess.run(
        [*pip, "install", "--no-deps", "--target", "site", *tmp_path.glob("*.whl")], cwd=tmp_path, check=True
    )
    script = (
        "import sys; sys.path.insert(0, 'site'); from trainops._cli import main; assert 'site' in main.__file__;"
        "sys.exit(main.main(['init', 'new']) or main.main(['-C', 'new', 'generate']) or main.main(['explain']))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)
    assert (tmp_path / "new/.gitattributes").exists()
    assert (tmp_path / "new/manifests/clusters/gpu-east/vision/trainjob-resnet.yaml").exists()
