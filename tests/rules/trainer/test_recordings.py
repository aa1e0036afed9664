"""Manifests that work, or at least get their pods, must not be failed without cause."""

import yaml

from tests.support import needs
from tests.support.projects import trainops
from trainops._rules.registry import rules

# These recordings get their pods, and exist to show that the pods are not what was asked for.
TRUE_FAULTS = {
    "2.0/torch/explicit-procs-with-limits-only": "process-count-mismatch",
    "2.0/torch/procs-with-gpu-limit-only": "process-count-mismatch",
    "2.3/gang/both-schedulers": "two-gang-schedulers",
    "2.3/initializer/unlabelled-dataset-job-ignores-uri": "ignored-override",
    "2.3/initializer/unlabelled-model-job-ignores-uri": "ignored-override",
    "2.3/jax/no-ancestor-label": "ignored-override",
    "2.3/jax/no-trainer-block-no-env": "missing-rendezvous",
    "2.3/plain/no-policy-ignores-resources": "ignored-override",
    "2.3/torch/inject-without-trainer-block": "missing-rendezvous",
    "2.3/torch/master-address-ignores-job-name": "unresolvable-master",
    "2.3/torch/master-address-ignores-subdomain": "unresolvable-master",
    "2.3/torch/no-ancestor-label-ignores-trainer": "ignored-override",
    "2.3/torch/no-trainer-block-no-env": "missing-rendezvous",
    "2.3/torch/resource-claims-are-dropped": "lost-resources",
    "2.3/xgboost/job-resources-hide-runtime-gpus": "process-count-mismatch",
    "2.3/xgboost/no-trainer-block-no-env": "missing-rendezvous",
}
OURS = {
    name for name, each in rules().items() if each.check.__module__.split(".")[2] in ("trainer", "argocd", "opt_in")
}


def errors(*arguments):
    found = trainops("validate", "--format", "json", *arguments).json["findings"]
    return [each["rule"] for each in found if each["severity"] == "error" and each["rule"] in OURS]


def test_recordings_that_run_get_no_error_but_for_their_true_faults():
    root, found = needs.REPOSITORY / "tests/conformance/recordings", {}
    for path in root.glob("*/*/*/expected.yaml"):
        expected = yaml.safe_load(path.read_text())
        versions = "--trainer", expected["trainer"], "--kubernetes", expected["kubernetes"]
        if expected["outcome"] == "runs" and (names := errors(path.with_name("input.yaml"), *versions)):
            found[path.parent.relative_to(root).as_posix()] = names
    assert found == {case: [name] for case, name in TRUE_FAULTS.items()}


def test_published_manifests_get_no_error():
    root = needs.shared("upstream/samples")
    runtimes = sorted(root.glob("trainer/*-runtime-*.yaml"))
    samples = [path for path in sorted(root.glob("*/*.yaml")) if path not in runtimes]
    assert runtimes
    assert samples
    assert [path.name for path in runtimes if errors(path)] == []
    stock = [path for path in runtimes if not path.name.startswith("nvidia")]  # that one repeats a stock name
    assert [path.name for path in samples if errors(path, *stock)] == []
