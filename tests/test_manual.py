"""The manual's walkthroughs are run as written, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from tests.support.needs import REPOSITORY, program
from tests.support.objects import write_tree
from tests.support.projects import edit, trainops
from tests.support.repositories import git

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def follow(page, folder):
    """A `yaml` block is a new file and a `diff` block an edit, each under a comment with its path."""
    for language, block in FENCED.findall(page.read_text()):
        if language == "console":
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                folder = type_command(folder, *step.splitlines())
            continue
        path, _, text = block.removeprefix("# ").partition("\n")
        if language == "yaml":
            write_tree(folder, {path: text})
        else:
            lines = text.splitlines(keepends=True)
            edit(folder / path, *("".join(line[1:] for line in lines if line[0] != other) for other in "+-"))


def type_command(folder, command, *shown):
    name, *arguments = shlex.split(command)
    if name == "cd":
        return folder / arguments[0]
    if name == "git":
        git(folder, *arguments)
        return folder
    start = {"make": program("make"), "trainops": os.path.join(os.path.dirname(sys.executable), "trainops")}[name]
    search = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run([start, *arguments], cwd=folder, env=os.environ | {"PATH": search}, capture_output=True)
    printed = (done.stdout + done.stderr).decode()
    assert bool(done.returncode) == any("error[" in line for line in shown), f"{command}\n{printed}"
    remaining = iter(printed.splitlines())
    assert [line for line in shown if line not in remaining] == [], f"{command}\n{printed}"
    return folder


def test_the_tutorial_prints_what_it_shows(tmp_path):
    follow(REPOSITORY / "docs/tutorial.md", tmp_path)
    assert list(tmp_path.glob("training/manifests/clusters/gpu-east/speech/trainjob-transcribe-*.yaml"))


def test_the_readme_leads_to_a_manifest_and_a_finding(tmp_path):
    assert trainops("init", tmp_path).status == trainops("generate", cwd=tmp_path).status == 0
    follow(REPOSITORY / "README.md", tmp_path)
    assert trainops("validate", cwd=tmp_path).status == 1


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    text = re.sub(r"`[^`\n]*`", "code", FENCED.sub("", page.read_text()))
    links = [link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text)]
    targets = [(page.parent / (path or page.name), anchor) for path, _, anchor in links]
    assert [(path, anchor) for path, anchor in targets if not path.exists()] == []
    headings = {path: anchors(path) for path in {path for path, anchor in targets if anchor}}
    assert [(path, anchor) for path, anchor in targets if anchor and anchor not in headings[path]] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
