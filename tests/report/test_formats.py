import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from tests.support.objects import write_tree
from tests.support.projects import JOB, OBJECTS, edit, example_project, trainops
from tests.support.repositories import commit
from trainops._findings import Affected, Finding, NotChecked, Position, Waived
from trainops._report.formats import FORMATS, format_for_programs
from trainops._report.markdown import fenced, prose, table
from trainops._report.report import Report

MARKUP = '<img src="x"> ]]> &amp; [link](https://example.com) www.example.com @team #1 GH-1 *a* _b_ {0} 100%0A $x$ \\ |'
TEXT = f"{MARKUP} `` ` \x1b[31m\x00\ud800\r\n::error::mine\n# heading"
FILE = "a b,c:d%e#f.yaml"
FINDING = Finding("missing-runtime", TEXT, TEXT, Position(FILE, 3, 7), affected=(Affected("gpu", TEXT, "n", TEXT),))
WARNING = FINDING._replace(severity="warning", position=Position(FILE, 1))
REPORT = Report((WARNING, FINDING), (Waived(FINDING, TEXT),), (NotChecked(TEXT, "a reason"),))
CODE_SPAN = r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)"


def test_an_annotation_is_one_line_that_decodes_to_its_finding():
    warning, error, notice = format_for_programs("github", REPORT, "ml").splitlines()
    assert warning.startswith("::warning ") and notice.startswith("::notice ")
    properties, message = re.fullmatch(r"::error ([^:]*)::(.*)", error).groups()
    decoded = {key: unquote(value) for key, value in (each.split("=") for each in properties.split(","))}
    assert decoded == {"file": f"ml/{FILE}", "line": "3", "col": "7", "title": "missing-runtime"}
    assert [line[:5] for line in unquote(message).split("\n")] == [MARKUP[:5], "help:", "note:"]
    assert MARKUP in unquote(message)
    assert f"(at ml/{FILE}:3:7)" in unquote(message)


def test_junit_is_well_formed_and_its_counts_are_true():
    [suite] = ElementTree.fromstring(format_for_programs("junit", REPORT).encode())
    assert [[part.tag for part in case] for case in suite] == [["system-out"], ["failure"], ["skipped"], ["skipped"]]
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["4", "1", "2"]
    failure = suite.find("testcase/failure")
    assert MARKUP in failure.get("message") and MARKUP in failure.text and len(failure) == 0


def test_sarif_has_no_link_or_placeholder_of_a_user_s_making():
    [run] = json.loads(format_for_programs("sarif", REPORT, "ml"))["runs"]
    _, result = run["results"]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert rule["id"] == result["ruleId"] == "missing-runtime" and rule["shortDescription"]["text"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "ml/a%20b%2Cc%3Ad%25e%23f.yaml"},
        "region": {"startLine": 3, "startColumn": 7},
    }
    escapes, text = r"\\([][\\])|([{}])\2", result["message"]["text"]
    assert not set(re.sub(escapes, "", text)) & set("[]{}")
    assert MARKUP in re.sub(escapes, r"\1\2", text)


@pytest.mark.parametrize("text", [TEXT, f"`{TEXT}`", "`a``b` `", "(www.example.com) a@example.com :smile: ~~a~~ !["])
def test_in_markdown_all_that_could_be_markup_is_code(text):
    outside = re.sub(CODE_SPAN, "", prose(text))
    assert re.fullmatch(r"[a-zA-Z0-9 .,:;()'\"-]*", outside) and not re.search("www|GH-", outside)


def test_markdown_keeps_its_structure():
    lines = format_for_programs("markdown", REPORT).splitlines()
    starts = ["### t", "", "- **e", "  - h", "  - n", "- **w", "  - h", "  - n", "- not"]
    assert [line[:5] for line in lines] == starts
    assert fenced(["```", "a\n```"]).splitlines() == ["````diff", "```", "a\\n```", "````"]
    assert len(re.findall(r"(?<!\\)\|", table([["a", "n"], [TEXT, "1"]], 1).splitlines()[2])) == 3


def test_markdown_fits_a_comment_and_cuts_warnings_first():
    page = format_for_programs("markdown", Report((*[WARNING] * 500, FINDING)))
    assert len(page.encode()) < 65_536 and "**error**" in page
    assert f"{500 - page.count('**warning**')} more" in page


@pytest.mark.parametrize("name", FORMATS[2:])
def test_a_forge_gets_paths_from_the_top_of_the_repository(tmp_path, name):
    project = example_project(commit(tmp_path) / "ml", JOB)
    assert trainops("generate", "--format", name, cwd=project).status == 0
    (project / OBJECTS).write_text(JOB + "    numNodse: 2\n")
    for command in (["generate", "--check"], ["validate"], ["validate", OBJECTS], ["validate", project / OBJECTS]):
        result = trainops(*command, "--format", name, cwd=project)
        assert result.status == 1 and re.search(rf"[=\"`]ml/{OBJECTS}", result.out), command
    (project / "trainops.yaml").write_text("kind: Projet\n")
    assert "ml/trainops.yaml" in trainops("generate", "--format", name, cwd=project).out


@pytest.mark.parametrize("name", ["sarif", "github", "junit", "markdown"])
def test_files_that_are_out_of_date_are_findings_in_a_format_for_ci(tmp_path, name):
    result = trainops("generate", "--check", "--format", name, cwd=example_project(tmp_path, JOB))
    assert result.status == 1
    assert "out-of-date" in result.out and "manifests/clusters/gpu/team/trainjob-resnet.yaml" in result.out


def test_under_strict_a_warning_fails_in_junit_too():
    [suite] = ElementTree.fromstring(format_for_programs("junit", Report((WARNING,)), strict=True).encode())
    assert (suite.get("failures"), len(suite.findall("testcase/failure"))) == ("1", 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("needs 16 nvidia.com/gpu; queue `q`", "needs 16 `nvidia.com/gpu`; queue `q`"),
        ("(see a/b), or (c/d).", "(see `a/b`), or (`c/d`)."),
        ("list_runtimes(), and (a/b c)", "`list_runtimes()`, and (`a/b` c)"),
    ],
)
def test_in_markdown_a_sentence_s_punctuation_stays_outside_the_code(text, expected):
    assert prose(text) == expected


@pytest.mark.parametrize("name", FORMATS[2:])
def test_the_findings_that_a_change_brings_come_first(tmp_path, name):
    def job(title):
        return JOB.replace("name: resnet", f"name: {title}").replace("resnet:1.0", "resnet:latest")

    policy = "{apiVersion: trainops/v1, kind: Policy, rules: {unpinned-image: warning}}"
    project = write_tree(example_project(tmp_path, job("old")), {"policies/images.yaml": policy})
    trainops("generate", cwd=project)
    commit(project)
    (project / OBJECTS).write_text(f"{job('old')}---\n{job('added')}")
    out = trainops("generate", "--base", "HEAD", "--format", name, cwd=project).out
    assert out.index("TrainJob/added") < out.index("TrainJob/old")


def test_quiet_prints_only_what_is_wrong(tmp_path):
    project = example_project(tmp_path, JOB)
    stale = trainops("generate", "--quiet", "--check", cwd=project)
    assert stale.status == 1 and "trainjob-resnet.yaml" in stale.out and "is out of date" in stale.out
    written = trainops("generate", "--quiet", cwd=project)
    assert (written.status, {line.partition(":")[0] for line in written.out.splitlines()}) == (
        0,
        {"not checked", "no findings"},
    )
    edit(project / OBJECTS, "torch-distributed", "torch-distribuited")
    broken = trainops("generate", "-q", cwd=project)
    assert broken.status == 1 and "error[missing-runtime]" in broken.out and "not written: gpu/team" in broken.out
