"""Each tree in trees/ is laid over the files of common.txt, and built by both programs."""

import re
from pathlib import Path

import pytest
import yaml

from tests.support.kustomizations import assert_traceable, composer, kustomize, split_tree
from tests.support.objects import write_tree
from trainops._compose.config_schemas import KUSTOMIZATION
from trainops._documents.writer import dump_all

FOLDER = Path(__file__).parent / "trees"
COMMON = split_tree((FOLDER / "common.txt").read_text()) | {"binary.bin": bytes(range(256))}
TREES = {
    f"{file.stem}: {name}": split_tree(text)
    for file in sorted(FOLDER.glob("*.txt"))
    for name, text in re.findall(r"^=== (.*?)\n(.*?)(?=^=== |\Z)", file.read_text(), re.DOTALL | re.MULTILINE)
}
REFUSED = [name for name in TREES if ": refused: " in name]
BUILT = [name for name in TREES if name not in REFUSED]


@pytest.mark.parametrize("name", BUILT)
def test_the_objects_and_their_order_are_the_same(tmp_path, name):
    write_tree(tmp_path, COMMON | {path: text.encode() for path, text in TREES[name].items()})
    theirs, ours = kustomize(tmp_path), composer(tmp_path).build(".")
    assert theirs is not None
    assert not ours.failed, ours.findings
    assert dump_all(each.body for each in ours.resources) == dump_all(theirs)
    assert_traceable(ours)


@pytest.mark.parametrize("name", REFUSED)
def test_what_kustomize_refuses_is_refused_at_a_line(tmp_path, name):
    write_tree(tmp_path, COMMON | TREES[name])
    ours = composer(tmp_path).build(".")
    assert kustomize(tmp_path) is None
    assert ours.failed
    for finding in ours.findings:
        assert (tmp_path / finding.position.file).is_file()
        assert finding.help


def test_the_trees_use_every_field_that_is_built_natively():
    used = {key for name in BUILT for key in next(yaml.safe_load_all(TREES[name]["kustomization.yaml"]))}
    assert set(KUSTOMIZATION["properties"]) - used == {"helmCharts", "helmGlobals", "helmChartInflationGenerator"}
    assert len(BUILT) >= 100
