"""Whatever is put wherever in the starter project's files, the result is findings with a place, never a traceback."""

import os
import random

import pytest
import yaml

from tests.support.projects import trainops

ROUNDS = int(os.environ.get("TRAINOPS_DAMAGE_ROUNDS", "60"))
SEED = int(os.environ.get("TRAINOPS_DAMAGE_SEED", "1"))
JUNK = [None, True, False, 0, -1, 1.5, 2**31, 10**30, "", " ", "*", "a/b", "..", "1e9", "é\n", "{x}", "${a}", "x" * 300]
JUNK += [[], {}, [None], [[]], [{}], [""], {"": ""}, {"name": None}, [{"name": 1}], {"a": {"b": []}}]


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def damaged(text, chance):
    documents = list(yaml.load_all(text, yaml.CSafeLoader))
    places = list(slots(documents))
    (holder, key), (other, other_key) = chance.choice(places), chance.choice(places)
    match chance.randrange(5):
        case 0:
            del holder[key]
        case 1:
            holder[key] = yaml.safe_load(yaml.safe_dump(other[other_key]))
        case 2 if isinstance(holder, list):
            holder.append(holder[key])
        case _:
            holder[key] = chance.choice(JUNK)
    return yaml.dump_all(documents, Dumper=yaml.CSafeDumper)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("starter")
    assert trainops("init", folder).status == trainops("generate", cwd=folder).status == 0
    return folder


@pytest.mark.parametrize("number", range(ROUNDS))
def test_damage_gives_findings_with_a_place(project, number):
    chance = random.Random(f"{SEED}/{number}")
    path = chance.choice(
        sorted(
            path
            for path in project.rglob("*.yaml")
            if not any(part.startswith((".", "manifests")) for part in path.relative_to(project).parts)
        )
    )
    text = path.read_text()
    path.write_text(damaged(text, chance))
    try:
        if "tests" in path.relative_to(project).parts:
            assert trainops("policy", "test", cwd=project).status in (0, 1)
        result = trainops("generate", "--check", "--format", "json", cwd=project)
    finally:
        path.write_text(text)
    assert result.status in (0, 1), result.err
    assert all((project / each["file"]).exists() and each["help"] for each in result.json["findings"])
