"""Patterns mean here what they mean in Go, and no pattern takes more than linear time."""

import json
import random

import pytest

from trainops._regex.pattern import Pattern, PatternError, compile_pattern, pattern_problem

VALID = [
    *(r"^a$", r"(?m)^a$", r"\Aa\z", r"\bab\b", r"\B", r"a|ab", r"(a|ab)(c|bcd)", r"a*?b", r"(?U)a+", r"(?U)a+?"),
    *(r".", r"(?s).", r"[^a]", r"[]a]", r"[^]a]", r"[a-]", r"[a-b-c]", r"[\d-a]", r"[[:^alpha:][:digit:]]", r"[[a]"),
    *(r"(?i)É", r"(?i)[^a]", r"(?i)k", r"a(?i)b|c", r"(?i:a)b", r"(?i)a(?-i)b", r"(?P<n>a)(?<m>b)", r"(?)a", r"()"),
    *(r"\pL+", r"\p{Lu}", r"\PL", r"\p{^Ll}", r"[\p{Greek}\pN]", r"\p{Any}", r"\s\S", r"\w\W", r"\D", r"\_\-\."),
    *(r"\x61\x{62}", r"\141", r"\0", r"\n", r"\Qa.\E", r"\Qab\E+", r"\Qa("),
    *(r"a{2}", r"a{1,2}", r"a{2,}", r"a{0}", r"a{,2}", r"a{01}", r"a{", r"^*a", r"(a*)*", r"(a*)+", r"(|a)*", r"(a|)+"),
]
INVALID = [
    *("(", ")", "[", "[]", "[b-a]", "*", "a**", "a+*", "a{2}{3}", "(*)", "a|*", "a{1001}", "a{2,1}", "(a{100}){11}"),
    *("\\", r"\1", r"\8", r"\C", r"\Z", r"\e", r"\xg", r"\x{110000}", r"\p{Nothing}", r"\p", r"[\b]", r"[a-\d]"),
    *("(?=a)", "(?!a)", "(?<=a)", "(?>a)", "(?P<>a)", "(?P=n)", "(?x)a", "(?i-)a", "(?#a)", "a*+", "[[:nothing:]]"),
]
TEXTS = [
    "",
    "a",
    "aaab",
    "abcd",
    "a\n",
    "b\na\nb",
    "ab ab_1",
    "AB Éé aB C",
    "\u03b11\u212a",
    "a.]-[_-.\0",
    "a{,2}a{01}a(",
]
PARTS = [*"aab.^$|", "[ab]", r"\b", r"\w", "(", ")", "(?:", ")", "*", "+", "?", "*?", "{2}", "{1,2}", "(?i)"]


def random_patterns(count):
    rng = random.Random(1)
    return ["".join(rng.choices(PARTS, k=rng.randint(1, 8))) for _ in range(count)]


def found(pattern, text):
    return list(compile_pattern(pattern).find_all(text, lambda work: None))


def agreement_in_cel(pattern):
    """An expression that is true if the server finds what we find."""
    written = json.dumps(pattern)
    return " && ".join(f"{json.dumps(text)}.findAll({written}) == {json.dumps(found(pattern, text))}" for text in TEXTS)


@pytest.mark.parametrize("pattern", INVALID)
def test_what_go_refuses_is_refused(pattern):
    with pytest.raises(PatternError):
        compile_pattern(pattern)


def test_searching_and_finding_agree():
    patterns = VALID + [pattern for pattern in random_patterns(600) if not pattern_problem(pattern)]
    for pattern in patterns:
        for text in TEXTS:
            assert compile_pattern(pattern).search(text) == bool(found(pattern, text)), (pattern, text)


def crd(plural, rules):
    schema = {"type": "object", "x-kubernetes-validations": rules}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"plural": plural, "kind": plural.title()}
    spec = {"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]}
    metadata = {"name": f"{plural}.example.com"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": spec,
    }


def test_the_api_server_refuses_the_same_patterns(apiserver):
    patterns = VALID + INVALID + random_patterns(300)
    rules = [{"rule": f"''.matches({json.dumps(pattern)})"} for pattern in patterns]
    reply = apiserver.create(crd("refusals", rules), dry_run=True)
    refused = [pattern for index, pattern in enumerate(patterns) if f"validations[{index}].rule" in reply.message]
    assert refused == [pattern for pattern in patterns if pattern_problem(pattern)]


def test_the_api_server_finds_the_same_matches(apiserver):
    patterns = VALID + [pattern for pattern in random_patterns(300) if not pattern_problem(pattern)]
    rules = [{"rule": agreement_in_cel(pattern), "message": f"differs: {pattern}"} for pattern in patterns]
    definition = crd("matches", [])
    # The server checks a default against its rules when it reads the CRD, so nothing has to be stored.
    field = {"type": "string", "default": "", "x-kubernetes-validations": [*rules, {"rule": "false", "message": "ran"}]}
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = {"field": field}
    reply = apiserver.create(definition, dry_run=True)
    assert reply.message.endswith(": ran"), reply.message
    assert "differs" not in reply.message


@pytest.mark.parametrize("pattern", ["^(a+)+$", "a*a*a*a*a*b", "(a|aa)+b", "(.*){20}b"])
def test_work_grows_no_faster_than_the_text(pattern):
    def work(length):
        reports = []
        assert not Pattern(pattern).search("a" * length + "!", reports.append)
        return sum(reports)

    assert work(10_000) <= 11 * work(1000)


def test_the_work_counted_does_not_depend_on_earlier_matches():
    pattern = Pattern("(a|b)*a[ab]{60}c")
    text = "".join(random.Random(1).choices("ab", k=4000))  # more states than a pattern remembers
    first, second = [], []
    assert not pattern.search(text, first.append)
    assert pattern.search(text + "a" * 61 + "c")
    pattern.search(text, second.append)
    assert first == second
