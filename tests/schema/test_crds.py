"""CRDs that a project supplies."""

import copy
import gzip
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.objects import resources
from trainops._documents.paths import put
from trainops._documents.resources import resource
from trainops._findings import InputError
from trainops._k8s.versions import Version
from trainops._schema.catalog import schemas_for
from trainops._schema.check import check_object, not_checked

CRD = (Path(__file__).parent / "widget_crd.yaml").read_text()
WIDGET = "apiVersion: schema.example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec: {%s}"
JOB = (
    "apiVersion: trainer.kubeflow.org/v1alpha1\nkind: TrainJob\nmetadata: {name: a}\nspec: {runtimeRef: {name: r}, %s}"
)


def supplied(*texts, trainer=3):
    crds = [crd for text in texts for crd in resources(text, "crd.yaml")]
    return schemas_for(Version(1, 34), Version(2, trainer), crds=crds)


def faults(schemas, text, previous=None):
    return check_object(schemas, resources(text)[0], previous and resources(previous)[0])


def upstream(*parts):
    return gzip.decompress(needs.shared("upstream", "crds", *parts).read_bytes()).decode()


def test_a_rule_speaks_at_its_field_in_its_own_words():
    (fault,) = faults(supplied(CRD), WIDGET % "low: 11, mode: fast")
    assert (fault.rule, fault.path) == ("broken-crd-rule", ("spec", "low"))
    assert fault.message == "`low` is refused: too low to be fast"
    assert fault.help == "the CRD of Widget demands `self.low <= self.high`"


def test_a_rule_does_not_echo_a_flaw():
    assert [fault.rule for fault in faults(supplied(CRD), WIDGET % "lwo: 1")] == ["unknown-field"]


def test_a_rule_about_changes_runs_only_on_an_update():
    schemas, after = supplied(CRD), WIDGET % "low: 1, revision: 1"
    assert not faults(schemas, after)
    (fault,) = faults(schemas, after, WIDGET % "low: 1, revision: 2")
    assert (fault.rule, fault.message) == ("immutable-field", "`revision` is refused: it may only grow")


@pytest.mark.parametrize(("old", "new"), [("self.low <= self.high", "self.novelty()"), ("[[:lower:]]", r"\\p{Novel}")])
def test_what_cannot_be_run_is_reported_and_refuses_nothing(old, new):
    (widget,) = resources(WIDGET % "low: 1, owner: a, note: a")
    assert not_checked(supplied(CRD), widget) == []
    schemas = supplied(CRD.replace(old, new))
    assert check_object(schemas, widget) == []
    (skipped,) = not_checked(schemas, widget)
    assert new[-5:] in skipped.what


def test_an_overflow_is_an_error_although_the_server_stores_it():
    (fault,) = faults(supplied(CRD), WIDGET % "low: 1, even: 2147483648")
    assert (fault.rule, fault.outcome, fault.severity) == ("invalid-value", None, None)


def test_a_later_crd_outranks_an_earlier_one():
    assert faults(supplied(CRD), WIDGET % "low: 1, mode: medium")
    assert not faults(supplied(CRD, CRD.replace("[fast, slow]", "[medium, slow]")), WIDGET % "low: 1, mode: medium")


def test_a_version_that_the_crd_lacks_is_refused():
    (fault,) = faults(supplied(CRD), WIDGET.replace("/v1", "/v2") % "low: 1")
    assert fault.rule == "unserved-api-version"


def test_a_clusters_crd_settles_the_fields_of_a_newer_trainer():
    crd = upstream("trainer-v2.3.0", "trainer.kubeflow.org_trainjobs.yaml.gz")
    schemas = supplied(crd.replace(" activeDeadlineSeconds:", " novelty:"), trainer=4)
    assert not faults(schemas, JOB % "novelty: 1")
    assert [fault.outcome for fault in faults(schemas, JOB % "other: 1")] == ["rejected"]


def test_a_crd_that_declares_nothing_leaves_the_built_in_table_in_force():
    schemas = supplied(upstream("katib-v0.19.0", "experiment.yaml.gz"))
    text = "apiVersion: kubeflow.org/v1beta1\nkind: Experiment\nmetadata: {name: a}\nspec: {maxTrialCont: 1}"
    assert [fault.rule for fault in faults(schemas, text)] == ["unknown-field"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("scope: Namespaced", "scope: namespaced"),
        ("group: schema.example.com", "group: ../elsewhere"),
        ("maxItems: 3", "maxItems: three"),
        ("apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1"),
    ],
)
def test_a_malformed_crd_is_refused_at_its_line(old, new):
    with pytest.raises(InputError) as raised:
        supplied(CRD.replace(old, new))
    (finding,) = raised.value.findings
    assert finding.rule == "invalid-crd"
    assert old in CRD.splitlines()[finding.position.line - 1]


def places(value, path=()):
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, step)
            yield from places(item, (*path, step))


@pytest.mark.parametrize("junk", [None, "a", 0, [], [[]], {}, {"a": 1}, True])
def test_junk_anywhere_in_a_crd_gives_findings_and_no_crash(junk):
    crd = resources(CRD)[0].body
    widget = resources((Path(__file__).parent / "valid_objects.yaml").read_text())[0]
    outcomes = set()
    for path in places(crd):
        body = put(crd, path, copy.deepcopy(junk))
        try:
            schemas = schemas_for(Version(1, 34), Version(2, 3), crds=[resource(body, lambda body=body: body)])
        except InputError:
            outcomes.add("refused")
        else:
            check_object(schemas, widget)
            check_object(schemas, widget, widget)
            outcomes.add("used")
    assert outcomes == {"refused", "used"}
