"""The tables of the unit tests say what a real server says."""

import os

import pytest

from tests.support.kubernetes_cases import DISAGREEMENTS, FAULTS, RELEASES


@pytest.mark.parametrize("cases", [FAULTS, DISAGREEMENTS], ids=["faults", "disagreements"])
def test_the_server_gives_each_case_its_outcome(judge, cases):
    later = os.environ.get("TRAINOPS_LATER_GATES")
    expected, actual = {}, {}
    for case in cases:
        # With later gates on, the server is no release: it is asked about what holds from some release on.
        if case.releases[-1] == RELEASES[-1] if later else judge.kubernetes in case.releases:
            if case.before:
                judge.server.apply(case.before).expect()
            verdict = judge.verdict(case.body)
            if verdict.outcome != case.outcome:
                print(f"{case.title}: {verdict.why}")
            expected[case.title], actual[case.title] = case.outcome, verdict.outcome
    assert expected
    assert actual == expected
