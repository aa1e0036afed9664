import json
import os
import re
import subprocess

import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.needs import program
from trainops._documents.reader import parse
from trainops._documents.writer import dump

TRICKY = ["y", "N", "on", "~", "null", "", "=", "<<", "1e3", "0o12", "089", "1_0", "12:30", "2024-1-1", ".inf", "0x1F"]
TRICKY += [
    "- a",
    "a: b",
    "a #b",
    "a:",
    " a",
    "a ",
    "---",
    "?",
    "\x85",
    "\u2028",
    "😀",
    "\ufeff",
    "a\n",
    "\n a\n\n",
    "a\r\nb",
]
texts = st.one_of(
    st.sampled_from(TRICKY),
    st.text(st.characters(exclude_categories=["Cs"]), max_size=12),
    st.text("01eE.-+_:xob \n\t#'\"", max_size=6),
)
keys = texts.filter(lambda key: key != "<<")  # kustomize drops that key even when it is quoted
scalars = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.sampled_from([0.5, 1e-7, -2.25]) | texts
documents = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3))


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None, phases=[Phase.generate])


def wrapped(values):
    spec = {"values": values, "tricky": TRICKY, "keys": {key: key for key in TRICKY if key != "<<"}}
    return {"apiVersion": "example.com/v1", "kind": "Sample", "metadata": {"name": "sample"}, "spec": spec}


def printable_by_kustomize(value):
    """It reads these characters, but fails on them when it prints its result."""
    if isinstance(value, dict):
        return {printable_by_kustomize(key): printable_by_kustomize(item) for key, item in value.items()}
    if isinstance(value, list):
        return [printable_by_kustomize(item) for item in value]
    return re.sub("[\t\x7f-\x9f\u2028\u2029\ufffe\uffff]", "?", value) if isinstance(value, str) else value


@seeded(300)
@given(documents)
def test_pyyaml_and_our_reader_read_back_what_was_written(value):
    text = dump({"value": value})
    assert json.dumps(yaml.safe_load(text), sort_keys=True) == json.dumps({"value": value}, sort_keys=True)
    for dialect in ("kustomize", "server"):
        assert parse(text, "a.yaml", dialect).documents == [{"value": value}]


@seeded(12)
@given(st.lists(documents, min_size=15, max_size=15))
def test_kubectl_reads_back_what_was_written(values):
    command = [program("kubectl"), "--kubeconfig", os.devnull, "label", "--local", "-f", "-", "unused-", "-o", "json"]
    done = subprocess.run(command, input=dump(wrapped(values)).encode(), capture_output=True, check=True)
    assert json.loads(done.stdout)["spec"] == wrapped(values)["spec"]


@seeded(12)
@given(values=st.lists(documents, min_size=15, max_size=15))
def test_kustomize_reads_back_what_was_written(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("tree")
    (folder / "kustomization.yaml").write_text("resources: [a.yaml]\n")
    sample = printable_by_kustomize(wrapped(values))
    (folder / "a.yaml").write_bytes(dump(sample).encode())
    built = subprocess.run([program("kustomize"), "build", folder], capture_output=True, check=True).stdout.decode()
    assert parse(built, "built.yaml", "server").documents[0]["spec"] == sample["spec"]


def test_a_script_stays_readable():
    assert dump({"run": "set -e\ntrain\n", "args": ["-v"]}) == "args:\n- -v\nrun: |\n  set -e\n  train\n"


def test_the_text_that_makes_argo_cd_skip_a_file_never_appears():
    value = {"note": "see\n+argocd:skip-file-rendering\n"}
    assert "+argocd:skip" not in dump(value)
    assert yaml.safe_load(dump(value)) == value
