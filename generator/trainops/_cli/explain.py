"""Print a rule's page: what it finds, why, its options, and a bad and a good example. Without a name, list them."""

from __future__ import annotations

import argparse

from trainops._findings import UsageError
from trainops._rules.docs import full_page, level, manual, summary
from trainops._rules.page import rule_names
from trainops._text import did_you_mean


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="a rule's name, as findings give it")
    parser.add_argument("--all", action="store_true", help="print every page, as Markdown")


def run(arguments: argparse.Namespace) -> int:
    names = rule_names()
    if arguments.all:
        print(manual(), end="")
    elif arguments.rule is None:
        width = max(map(len, names))
        print("\n".join(f"{name:{width}}  {level(name):7}  {summary(name)}" for name in names))
    elif arguments.rule in names:
        print(f"# {arguments.rule}\n\n{full_page(arguments.rule)}")
    else:
        hint = did_you_mean(arguments.rule, names, "`trainops explain` lists them")
        raise UsageError(f"there is no rule `{arguments.rule}`; {hint}")
    return 0
