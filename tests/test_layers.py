import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from tests.support.needs import REPOSITORY
from tests.support.objects import write_tree
from tests.support.projects import JOB, RUNTIME

PACKAGE = REPOSITORY / "generator" / "trainops"
# Each imports only from those before it.
LAYERS = [
    "_findings",
    "_text",
    "_documents",
    "_k8s",
    "_regex",
    "_cel",
    "_schema",
    "_project",
    "_compose",
    "_predict.model",
    "_predict.container",
    "_predict.apiserver",
    "_predict.jobset",
    "_predict.trainer",
    "_predict.kueue",
    "_predict.scheduler",
    "_predict.training_operator",
    "_predict.katib",
    "_predict.kfp",
    "_predict.optimization",
    "_predict.text_objects",
    "_predict.pod_templates",
    "_predict.dispatch",
    "_rules",
    "_policy",
    "_output",
    "_report",
    "_pipeline",
    "_review",
    "_migrate",
    "_live",
    "_api",
    "_cli",
    "__main__",
]
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py"
}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def imports_of(module):
    """Our own modules that it imports, even inside a function or only for types."""
    ours = [name.removeprefix("trainops.") for name in imported_names(MODULES[module]) if name.startswith("trainops.")]
    return {name if name in MODULES else name.rpartition(".")[0] for name in ours if name != "__version__"}


def layer_of(module):
    return next((layer for layer in LAYERS if f"{module}.".startswith(f"{layer}.")), None)


def test_every_module_is_in_a_layer():
    assert [module for module in MODULES if layer_of(module) is None] == ["_predict"]
    assert {layer_of(module) for module in MODULES} >= set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    modules = [module for module in MODULES if layer_of(module) == layer]
    imports = [(module, imported) for module in modules for imported in imports_of(module)]
    assert [(module, imported) for module, imported in imports if layer_of(imported) not in allowed] == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: imports_of(module) - {module} for module in MODULES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


def test_validating_a_job_imports_nothing_heavy(tmp_path):
    write_tree(tmp_path, {"job.yaml": f"{RUNTIME}---\n{JOB}"})
    script = "import sys; from trainops._cli.main import main; main(['validate', 'job.yaml']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    heavy = {
        "tree_sitter",
        "kubernetes",
        "torch",
        "ruamel",
        "dataclasses",
        "subprocess",
        "trainops._compose.composer",
    }
    assert "no findings" in loaded.stdout
    assert heavy & set(loaded.stdout.split()) == set()
