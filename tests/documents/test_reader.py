import pytest

from trainops._documents.origins import origin_at, plain
from trainops._documents.reader import parse
from trainops._findings import InputError


def read(text, dialect="kustomize"):
    documents = parse(text, "a.yaml", dialect).documents
    assert plain(parse(text, "a.yaml", dialect, traced=True).documents) == documents
    return documents


def refusal(text):
    with pytest.raises(InputError) as raised:
        parse(text, "a.yaml", "kustomize")
    return raised.value.findings[0]


@pytest.mark.parametrize(
    "text, by_kustomize, by_the_server",
    [
        ("on", "on", True),
        ("N", "N", False),
        ("tRUE", "tRUE", "tRUE"),
        ("0644", 420, 420),
        ("0o12", 10, 10),
        ("089", 89, 89),
        ("1_000", 1000, 1000),
        ("1e3", 1000, 1000),
        ("1.10", 1.1, 1.1),
        ("12:30", "12:30", "12:30"),
        ("2024-01-01", "2024-01-01T00:00:00Z", "2024-01-01"),
        ("~", None, None),
        ("'true'", "true", "true"),
        ("=", "=", "="),
    ],
)
def test_a_scalar_is_typed_as_its_reader_would(text, by_kustomize, by_the_server):
    assert read(f"a: {text}") == [{"a": by_kustomize}]
    assert read(f"a: {text}", "server") == [{"a": by_the_server}]


def test_anchors_merge_keys_and_empty_documents():
    text = "---\n# nothing\n---\na: &base {x: 1, z: 2}\nb: {<<: *base, z: 3}\n---\n"
    assert read(text) == [{"a": {"x": 1, "z": 2}, "b": {"x": 1, "z": 3}}]


def test_a_traced_value_knows_its_line_and_column():
    [traced] = parse("a:\n  - b: 1\n    c: true\n", "a.yaml", "server", traced=True).documents
    assert str(origin_at(traced, ("a", 0, "b")).position) == "a.yaml:2:8"
    assert str(origin_at(traced, ("a", 0, "c")).position) == "a.yaml:3:5"


@pytest.mark.parametrize(
    "text, line, words",
    [
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> topic\n", 2, "conflict"),
        ("```yaml\na: 1\n```\n", 1, "Markdown"),
        ("a: 1\n!odd b: 1\n", 2, "tag"),
        ("a: 1\nb: {{ .Values.name }}\n", 2, "template"),
        ("{{- if .Values.on }}\na: 1\n{{- end }}\n", 1, "template"),
        ("a: 'open\nb: 2\n", 1, "quote"),
        ("a: [1, 2\nb: 2\n", 1, "bracket"),
        ("a: 1\nb: 2\na: 3\n", 3, "`a`"),
        ("a: *nowhere\n", 1, "nowhere"),
        ("a: 1\nb: \x07\n", 2, "control"),
    ],
)
def test_a_syntax_error_names_its_cause_and_line(text, line, words):
    finding = refusal(text)
    assert finding.position.line == line
    assert words in finding.message


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 100_000 + "]" * 100_000,
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9)),
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(2000)),
        f"a: &a [{'x' * 1_000_000}]\nb: [{'*a, ' * 10_000}]\n",
    ],
    ids=["nesting", "aliases", "nesting by aliases", "copies of a long string"],
)
def test_past_a_limit_the_file_is_refused(text):
    assert refusal(text).rule == "limit-exceeded"


@pytest.mark.parametrize("gap", ["", " ", "\n", "\n\n"])
def test_json_is_read_as_kubectl_reads_it(gap):
    text = '{"a": "\\ud83d\\ude80 \\\\ud83d"}' + gap + '{"b": 1}\n'
    assert parse(text, "jobs.json").documents == [{"a": "\U0001f680 \\ud83d"}, {"b": 1}]
