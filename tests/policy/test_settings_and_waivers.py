import pytest

from tests.support.objects import write_tree
from tests.support.projects import OBJECTS, edit, example_project, findings, trainops

SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {key: public}\n"
HEAD = "apiVersion: trainops/v1\nkind: Policy\n"


def with_policies(folder, *policies):
    example_project(folder, SECRET)
    return write_tree(folder, {f"policies/{index}.yaml": HEAD + text for index, text in enumerate(policies)})


def verdicts(project):
    return [(finding["rule"], finding["severity"]) for finding in findings(project)]


@pytest.mark.parametrize("setting, expected", [("warning", [("committed-secret", "warning")]), ("off", [])])
def test_a_policy_sets_a_rule_s_severity(tmp_path, setting, expected):
    assert verdicts(with_policies(tmp_path, f"rules: {{committed-secret: {setting}}}")) == expected


@pytest.mark.parametrize("overlay, expected", [("team", []), ("platform", [("committed-secret", "warning")])])
def test_the_narrower_policy_wins_where_it_matches(tmp_path, overlay, expected):
    narrow = f"match: {{overlays: [{overlay}]}}\nrules: {{committed-secret: off}}"
    assert verdicts(with_policies(tmp_path, narrow, "rules: {committed-secret: warning}")) == expected


def test_a_tie_that_disagrees_is_an_error(tmp_path):
    by_overlay = "match: {overlays: [team]}\nrules: {committed-secret: off}"
    by_cluster = "match: {clusters: [gpu]}\nrules: {committed-secret: warning}"
    [finding] = findings(with_policies(tmp_path, by_overlay, by_cluster))
    assert (finding["file"], "policies/0.yaml:4" in finding["message"]) == ("policies/1.yaml", True)


def test_a_waived_finding_is_reported_apart_and_the_overlay_is_written(tmp_path):
    with_policies(tmp_path, "waivers: [{rule: committed-secret, overlay: team, object: Secret/k*, reason: public}]")
    result = trainops("generate", "--format", "json", cwd=tmp_path)
    assert (result.status, result.json["findings"], result.json["waived"][0]["reason"]) == (0, [], "public")
    assert (tmp_path / "manifests/clusters/gpu/team/secret-key.yaml").exists()


def test_an_expired_waiver_stops_waiving(tmp_path):
    with_policies(tmp_path, "waivers: [{rule: committed-secret, reason: public, expires: 2020-01-01}]")
    assert verdicts(tmp_path) == [("committed-secret", "error"), ("expired-waiver", "warning")]


def test_a_policy_in_a_team_s_overlay_is_refused(tmp_path):
    example_project(tmp_path, SECRET, HEAD + "metadata: {name: mine}\nrules: {committed-secret: 'off'}")
    assert verdicts(tmp_path) == [("not-an-object", "error")]


def test_after_a_baseline_only_new_findings_fail_and_moved_lines_do_not(tmp_path):
    example_project(tmp_path, SECRET)
    assert trainops("validate", "--write-baseline", cwd=tmp_path).status == 0
    edit(tmp_path / OBJECTS, "apiVersion", "# moved\n\napiVersion")
    assert trainops("generate", cwd=tmp_path).status == 0
    edit(tmp_path / OBJECTS, "# moved\n", SECRET.replace("name: key", "name: other") + "---\n")
    assert [finding["object"] for finding in findings(tmp_path)] == ["Secret/other"]


def test_writing_the_baseline_again_keeps_what_stands_and_drops_what_is_mended(tmp_path):
    example_project(tmp_path, SECRET, SECRET.replace("name: key", "name: other"))
    trainops("validate", "--write-baseline", cwd=tmp_path)
    (tmp_path / OBJECTS).write_text(SECRET)
    trainops("validate", "--write-baseline", cwd=tmp_path)
    baseline = (tmp_path / "policies/baseline.yaml").read_text()
    assert ("Secret/key" in baseline, "Secret/other" in baseline) == (True, False)
