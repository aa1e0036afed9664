"""Follows a page of the manual as its reader would."""

import os
import re
import subprocess
import sys

from tests.support.needs import REPOSITORY
from tests.support.objects import write_tree
from tests.support.projects import edit

DOCS = REPOSITORY / "docs"
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_FILE_LANGUAGES = ("yaml", "python", "rego")
_SEARCH = (os.path.dirname(sys.executable), str(REPOSITORY / ".tools" / "bin"), os.environ["PATH"])
_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "tests",
    "GIT_AUTHOR_EMAIL": "tests@example.com",
    "GIT_COMMITTER_NAME": "tests",
    "GIT_COMMITTER_EMAIL": "tests@example.com",
}


def follow(page, folder, **variables):
    """A `console` block is typed. A new file, or a `diff` of one, stands under a comment with its path."""
    environment = os.environ | _GIT | {"PATH": os.pathsep.join(_SEARCH), "KUBECONFIG": os.devnull} | variables
    for language, block in FENCED.findall(page.read_text()):
        path, _, text = block.removeprefix("# ").partition("\n")
        if language == "console":
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                folder = _type(folder, environment, *step.splitlines())
        elif language == "diff":
            edit(folder / path, _side(text, without="+"), _side(text, without="-"))
        elif language in _FILE_LANGUAGES:
            write_tree(folder, {path: text})


def _side(diff, without):
    return "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] != without)


def _type(folder, environment, command, *shown):
    if command.startswith("cd "):
        return folder / command.removeprefix("cd ")
    done = subprocess.run(
        ["bash", "-c", command],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    shows_failure = any("error[" in line or line.startswith("FAIL") for line in shown)
    assert bool(done.returncode) == shows_failure, f"{command}\n{done.stdout}"
    remaining = iter(done.stdout.splitlines())
    for line in shown:
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert any(re.fullmatch(pattern, printed) for printed in remaining), f"{command}\n{line}\n{done.stdout}"
    return folder
