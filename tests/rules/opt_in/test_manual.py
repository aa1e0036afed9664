import re

from tests.support.needs import REPOSITORY
from trainops._rules.registry import opt_in_rules


def test_the_manual_lists_every_opt_in_rule_with_its_options():
    section = (REPOSITORY / "docs/policy.md").read_text().partition("## Opt-in rules")[2].partition("###")[0]
    rows = re.findall(r"^\| `([a-z-]+)` \|.*\| (.*) \|$", section, flags=re.MULTILINE)
    listed = {name: (set(re.findall(r"`(\w+)`", cell)), set(re.findall(r"\*\*`(\w+)`", cell))) for name, cell in rows}
    assert listed == {name: (set(each.options), set(each.required)) for name, each in opt_in_rules().items()}
