import pytest

from tests.rules.trainer.builders import (
    GPU,
    job,
    obj,
    places,
    plain_pod,
    runtime,
    said,
    text,
)
from tests.support.needs import REPOSITORY

QUOTA = f"requests.{GPU}"
HARD = "/spec/hard/requests.nvidia.com~1gpu"
LARGE = "base/components/large"
DENY = {"deny": ["ResourceQuota", "RoleBinding"], "labels": ["tier"]}
TEAM = "overlays/team/kustomization.yaml"


def quota(name="gpus", **hard):
    return obj("v1", "ResourceQuota", name, spec={"hard": hard})


BINDING = obj(
    "rbac.authorization.k8s.io/v1",
    "RoleBinding",
    "trainer",
    roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
    subjects=[{"kind": "ServiceAccount", "name": "trainer"}],
)
BASE = {
    "base/kustomization.yaml": {"resources": ["objects.yaml"]},
    "base/objects.yaml": text(quota(pods=9, **{QUOTA: 16}), obj("v1", "ServiceAccount", "trainer"), BINDING),
    f"{LARGE}/kustomization.yaml": {
        "apiVersion": "kustomize.config.k8s.io/v1alpha1",
        "kind": "Component",
        "patches": [{"path": "quota.yaml"}],
    },
    f"{LARGE}/quota.yaml": quota(**{QUOTA: 64}),
    "overlays/team/more.yaml": quota(**{QUOTA: 99}),
    "overlays/team/remove.yaml": text([{"op": "remove", "path": HARD}]),
    "overlays/team/delete.yaml": obj("v1", "ResourceQuota", "gpus") | {"$patch": "delete"},
}
REMOVING = {"patches": [{"path": "remove.yaml", "target": {"kind": "ResourceQuota"}}]}


def inheriting(folder, rule, policy, *objects, team=None, **cluster):
    kustomization = {"namespace": "team", "resources": ["../../base", "objects.yaml"], **(team or {})}
    return said(folder, rule, *objects, policy=policy, files=BASE | {TEAM: kustomization}, **cluster)


def test_a_team_may_name_and_label_what_it_inherits(tmp_path):
    team = {"namePrefix": "team-", "labels": [{"pairs": {"team": "vision"}}], "commonAnnotations": {"owner": "ml"}}
    assert inheriting(tmp_path, "forbidden-kind", DENY, team=team) == []


def test_it_may_not_add_one(tmp_path):
    (found,) = inheriting(tmp_path, "forbidden-kind", DENY, quota("more", pods=99))
    assert (found.file, found.at) == ("overlays/team/objects.yaml", "ResourceQuota")


def test_it_may_not_patch_one(tmp_path):
    (found,) = inheriting(tmp_path, "forbidden-kind", DENY, team={"patches": [{"path": "more.yaml"}]})
    assert (found.file, found.at) == ("overlays/team/more.yaml", "99")


def test_it_may_not_take_a_line_out_of_one(tmp_path):
    (found,) = inheriting(tmp_path, "forbidden-kind", DENY, team=REMOVING)
    assert (found.file, found.at) == (TEAM, "path: remove.yaml")


def test_it_may_not_copy_a_larger_number_from_the_platforms_file(tmp_path):
    target = {"select": {"kind": "ResourceQuota"}, "fieldPaths": ["spec.hard.pods"]}
    source = {"kind": "ResourceQuota", "fieldPath": f"spec.hard.[{QUOTA}]"}
    (found,) = inheriting(
        tmp_path, "forbidden-kind", DENY, team={"replacements": [{"source": source, "targets": [target]}]}
    )
    assert found.file == TEAM


def test_it_may_not_generate_one(tmp_path):
    team = {"configMapGenerator": [{"name": "settings", "literals": ["a=b"]}]}
    (found,) = inheriting(tmp_path, "forbidden-kind", {"deny": ["ConfigMap"]}, team=team)
    assert found.file == TEAM


def test_the_recipe_of_the_manual_holds(tmp_path):
    manual = (REPOSITORY / "docs/policy.md").read_text()
    recipe = manual.partition("# policies/teams.yaml\n")[2].partition("```")[0]
    for name, team, count in (("kept", {}, 0), ("raised", {"patches": [{"path": "more.yaml"}]}, 1)):
        files = BASE | {"policies/teams.yaml": recipe, TEAM: {"namespace": "team", "resources": ["../../base"], **team}}
        assert len(said(tmp_path / name, "forbidden-kind", files=files)) == count


@pytest.mark.parametrize(
    "team", [{"commonAnnotations": {"argocd.argoproj.io/hook": "Skip"}}, {"labels": [{"pairs": {"tier": "gold"}}]}]
)
def test_some_metadata_is_the_platforms(tmp_path, team):
    assert {each.file for each in inheriting(tmp_path, "forbidden-kind", DENY, team=team)} == {TEAM}


def test_a_larger_quota_is_granted_by_the_cluster_and_not_picked_by_the_team(tmp_path):
    granted = ["overlays/platform", {"path": "overlays/team", "components": [LARGE]}]
    assert inheriting(tmp_path / "granted", "forbidden-kind", DENY, overlays=granted) == []
    (found,) = inheriting(tmp_path / "picked", "forbidden-kind", DENY, team={"components": [f"../../{LARGE}"]})
    assert found.at == "64"


def test_a_list_of_the_only_kinds(tmp_path):
    policy = {"allow": ["TrainJob", "*Runtime"]}
    assert places(inheriting(tmp_path, "forbidden-kind", policy, runtime(), job(), plain_pod())) == [("error", "Pod")]


@pytest.mark.parametrize(
    ("team", "count"),
    [({}, 0), (REMOVING, 1), ({"patches": [{"path": "delete.yaml"}]}, 1), ({"resources": ["objects.yaml"]}, 1)],
    ids=["inherited", "a line removed", "deleted", "the base left out"],
)
def test_a_namespace_keeps_its_quota(tmp_path, team, count):
    found = inheriting(tmp_path, "missing-quota", {"resources": [QUOTA]}, plain_pod(), team=team)
    assert [(each.file, each.at) for each in found] == [(TEAM, "team")] * count


def test_a_quota_outside_the_overlay_s_namespaces_is_not_missing_too(tmp_path):
    overlays = ["overlays/platform", {"path": "overlays/team", "namespaces": ["other"]}]
    assert inheriting(tmp_path, "missing-quota", {"resources": [QUOTA]}, plain_pod(), overlays=overlays) == []


def test_a_quota_known_by_name_is_not_judged(tmp_path):
    existing = [{"kind": "ResourceQuota", "name": "gpus"}]
    assert said(tmp_path, "missing-quota", plain_pod(), policy="error", existing=existing) == []


KUEUE = "kueue.x-k8s.io/v1beta2"
LOCAL_QUEUE = obj(KUEUE, "LocalQueue", "training", spec={"clusterQueue": "gpu"})
AIMED = {"nameSuffix": [{"kind": "LocalQueue", "path": "spec/clusterQueue"}]}
DECOY = {"nameReference": [{"kind": "ConfigMap", "fieldSpecs": [{"kind": "LocalQueue", "path": "spec/clusterQueue"}]}]}


def with_suffix(folder, inherited, configuration=None, *objects):
    team = {"namespace": "team", "nameSuffix": "-reserved", "resources": ["../../base", "objects.yaml"]}
    files = BASE | {"base/objects.yaml": text(*inherited), TEAM: team}
    if configuration:
        files |= {TEAM: team | {"configurations": ["fields.yaml"]}, "overlays/team/fields.yaml": configuration}
    return said(folder, "forbidden-kind", *objects, policy={"deny": ["LocalQueue", "ClusterQueue"]}, files=files)


@pytest.mark.parametrize("configuration", [AIMED, DECOY], ids=["a suffix on the field", "a reference to a decoy"])
def test_renaming_cannot_point_a_protected_object_elsewhere(tmp_path, configuration):
    (found,) = with_suffix(tmp_path, [LOCAL_QUEUE], configuration, obj("v1", "ConfigMap", "gpu"))
    assert (found.file, found.at) == (TEAM, "-reserved")
    assert "spec.clusterQueue" in found.message


def test_a_reference_follows_an_object_that_is_renamed_with_it(tmp_path):
    assert with_suffix(tmp_path, [LOCAL_QUEUE, obj(KUEUE, "ClusterQueue", "gpu", spec={})]) == []


def test_an_amount_cannot_be_made_to_follow_a_name(tmp_path):
    fields = {
        "nameReference": [{"kind": "ConfigMap", "fieldSpecs": [{"kind": "ResourceQuota", "path": "spec/hard/pods"}]}]
    }
    team = {
        "namespace": "team",
        "nameSuffix": "0",
        "resources": ["../../base", "objects.yaml"],
        "configurations": ["f.yaml"],
    }
    files = BASE | {"base/objects.yaml": quota(pods="9"), TEAM: team, "overlays/team/f.yaml": fields}
    (found,) = said(tmp_path, "forbidden-kind", obj("v1", "ConfigMap", "9"), policy=DENY, files=files)
    assert "spec.hard.pods" in found.message
