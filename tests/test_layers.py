import ast
import subprocess
import sys

import pytest

from tests.support.needs import REPOSITORY
from tests.support.objects import write_tree
from tests.support.projects import JOB, RUNTIME

PACKAGE = REPOSITORY / "generator" / "trainops"
# Each imports only from those before it.
FLOW = [
    *("_findings", "_documents", "_k8s", "_cel", "_schema", "_project", "_compose", "_predict", "_rules", "_policy"),
    *("_output", "_report", "_pipeline", "_review", "_migrate", "_live", "_api", "_cli", "__main__"),
]


def layers_imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("trainops."))


def test_every_package_has_its_place_in_the_flow():
    assert {path.stem for path in PACKAGE.iterdir()} - {"__init__", "__pycache__", "py"} == set(FLOW)


@pytest.mark.parametrize("layer", FLOW)
def test_imports_follow_the_flow(layer):
    allowed = {"__version__", *FLOW[: FLOW.index(layer) + 1]}
    paths = [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]
    assert [(path.name, name) for path in paths for name in layers_imported(path) if name not in allowed] == []


def test_validating_a_job_imports_nothing_heavy(tmp_path):
    write_tree(tmp_path, {"job.yaml": f"{RUNTIME}---\n{JOB}"})
    script = "import sys; from trainops._cli.main import main; main(['validate', 'job.yaml']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    heavy = {
        "cel_expr_python",
        "kubernetes",
        "torch",
        "ruamel",
        "dataclasses",
        "subprocess",
        "trainops._compose.composer",
    }
    assert "no findings" in loaded.stdout
    assert heavy & set(loaded.stdout.split()) == set()
