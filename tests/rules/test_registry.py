import inspect
import re

import pytest

from tests.support.needs import REPOSITORY
from trainops._rules.page import read_page, rule_names
from trainops._rules.registry import default_rules, opt_in_rules, rules

SUBJECTS = {"overlay": 0, "object": 1, "workload": 1, "pods": 2, "update": 2}


def test_every_module_that_declares_a_rule_is_listed():
    root = REPOSITORY / "generator"
    declaring = [path for path in root.rglob("*.py") if re.search(r"^@rule\(", path.read_text(), re.MULTILINE)]
    modules = {".".join(path.relative_to(root).with_suffix("").parts) for path in declaring}
    assert modules == {rule.check.__module__ for rule in rules().values()}


def test_the_pages_and_the_registry_agree_on_what_is_opt_in():
    assert {name for name in rule_names() if read_page(name).opt_in} == opt_in_rules().keys()
    assert default_rules().keys() <= set(rule_names()) - opt_in_rules().keys()


@pytest.mark.parametrize("name", sorted(rules()))
def test_a_function_takes_its_subjects_and_its_options_and_nothing_else(name):
    """mypy checks the subjects' types, and lets anything follow them."""
    rule = rules()[name]
    signature = inspect.getfullargspec(rule.check)
    in_snake_case = {re.sub("([A-Z])", r"_\1", option).lower() for option in rule.options}
    assert len(signature.args) == 1 + SUBJECTS[rule.scope]
    assert set(signature.kwonlyargs) == in_snake_case
