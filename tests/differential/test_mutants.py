"""Random edits of valid objects get the same verdict from trainops as from a real API server."""

import os
import random
from collections import Counter
from pathlib import Path

import pytest
import yaml

from tests.support.apiserver import TRAINER
from tests.support.mutator import Mutator, Shape
from tests.support.verdicts import known_difference, our_verdict

COUNT = int(os.environ.get("TRAINOPS_MUTANTS", "400"))
FIRST = int(os.environ.get("TRAINOPS_SEED", "0"))

pytestmark = pytest.mark.usefixtures("gates")


@pytest.fixture(scope="module")
def seeds(judge):
    """Valid objects, each with its weight. Another build of the server is asked only about Kubernetes' own kinds."""
    bodies = list(yaml.load_all(Path(__file__).with_name("seeds.yaml").read_text(), yaml.CSafeLoader))
    if os.environ.get("TRAINOPS_APISERVER") or os.environ.get("TRAINOPS_LATER_GATES"):
        bodies = [body for body in bodies if not body["apiVersion"].startswith("trainer.")]
    else:
        judge.server.install(TRAINER)
    weighted = [(body, int(body["metadata"].pop("annotations", {}).get("weight", 1))) for body in bodies]
    return [(known_to(judge, body), weight) for body, weight in weighted]


def known_to(judge, body):
    """A seed without the fields that this release lacks."""
    return Shape(judge.server, body["apiVersion"], body["kind"]).pruned(body)


def test_every_seed_runs(judge, seeds):
    for body, _ in seeds:
        assert (judge.verdict(body), our_verdict(body, judge.kubernetes)) == (("runs", ""), ("runs", ""))


def test_mutants_get_the_servers_verdict(judge, seeds):
    bodies, weights = zip(*seeds, strict=True)
    shapes = {body["kind"]: Shape(judge.server, body["apiVersion"], body["kind"]) for body in bodies}
    outcomes, kinds, known, disagreements = Counter(), Counter(), Counter(), []
    for number in range(FIRST, FIRST + COUNT):
        chance = random.Random(number)
        (seed,) = chance.choices(bodies, weights)
        body = Mutator(shapes[seed["kind"]], chance, seed).mutant(
            lambda body: our_verdict(body, judge.kubernetes).outcome == "runs"
        )
        if judge.has_made(body):
            body["metadata"]["name"] = f"mutant-{number}"
        theirs, ours = judge.verdict(body), our_verdict(body, judge.kubernetes)
        outcomes[theirs.outcome] += 1
        kinds[seed["kind"]] += 1
        if theirs.outcome == ours.outcome:
            continue
        if reason := known_difference(body, judge.kubernetes):
            known[reason] += 1
        else:
            smallest = yaml.safe_dump(judge.smallest(body))
            disagreements.append(f"seed {number}\nserver: {theirs}\ntrainops: {ours}\n{smallest}")
    print(f"Kubernetes {judge.kubernetes}: {dict(outcomes)}\nkinds: {dict(kinds.most_common())}")
    print(f"known differences: {dict(known)}\ndisagreements: {len(disagreements)}")
    assert not disagreements, "\n".join(disagreements)
    # Mutants that all pass, or all fail, would show little.
    assert COUNT < 100 or min(outcomes["runs"], outcomes["rejected"]) > COUNT / 4
