import re

import pytest

from tests.manual.reader import DOCS, FENCED
from tests.support.needs import REPOSITORY

MANUAL = sorted(DOCS.rglob("*.md"))
PAGES = [*sorted(REPOSITORY.glob("*.md")), *MANUAL]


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
    readme = (REPOSITORY / "README.md").read_text()
    assert [page.name for page in MANUAL if f"({page.relative_to(REPOSITORY)})" not in readme] == []
