"""How Kueue's releases differ in behaviour. Their schemas are in `_schema`.

Code asks a column of this table, and never compares version numbers. Only 0.19.2 is recorded. The other rows follow
Kueue's source and changelogs.
"""

from __future__ import annotations

from typing import NamedTuple

from trainops._k8s.versions import Version
from trainops._predict.model.releases import release
from trainops._project.model import Cluster


class KueueRelease(NamedTuple):
    """The defaults describe Kueue 0.14.0. A row holds until the next."""

    series: Version = Version(0, 14)
    patch: int = 0
    knows_trainjobs: bool = True
    built_on: Version = Version(2, 0)  # the Trainer whose types and plugins it is compiled with

    # Its webhooks
    appends_patch: bool = False  # every TrainJob, queued or not, gets an entry in `runtimePatches`
    checks_topology_annotations: bool = False
    has_slice_layers: bool = False
    refuses_elastic_trainjobs: bool = False
    most_concurrent_flavors: int = 16  # in one resource group, under a `concurrentAdmissionPolicy`

    # Admission
    most_pod_sets: int = 8
    has_admission_gates: bool = False
    charges_device_claims: bool = False
    limits_before_defaults: bool = False  # a limit stands in for a missing request before a LimitRange's default does

    # Starting a job
    rewrites_whole_job: bool = True  # else it sends a merge patch, which replaces only the list of patches
    replaces_tolerations: bool = True  # a flavor's take the place of the pods' own

    @property
    def name(self) -> str:
        return f"{self.series}.{self.patch}"

    @property
    def patch_field(self) -> str:
        return release(self.built_on).patch_field

    def can_start(self, trainer: Version) -> bool:
        return self.knows_trainjobs and self.patch_field == release(trainer).patch_field and trainer >= self.built_on


def _with_merge_patch(row: KueueRelease, patch: int) -> KueueRelease:
    """The fixes that 0.18 and 0.19 both got."""
    return row._replace(patch=patch, limits_before_defaults=True, rewrites_whole_job=False, replaces_tolerations=False)


_0_14 = KueueRelease()
_0_14_5 = _0_14._replace(patch=5, built_on=Version(2, 1), checks_topology_annotations=True)
_0_15 = _0_14_5._replace(series=Version(0, 15), patch=0)
_0_16 = _0_15._replace(series=Version(0, 16))
_0_17 = _0_16._replace(series=Version(0, 17), built_on=Version(2, 2), appends_patch=True)
_0_18 = _0_17._replace(
    series=Version(0, 18), most_pod_sets=10, refuses_elastic_trainjobs=True, charges_device_claims=True
)
_0_18_7 = _with_merge_patch(_0_18, patch=7)
_0_19 = _0_18._replace(series=Version(0, 19), most_pod_sets=18, has_admission_gates=True, has_slice_layers=True)
_0_19_3 = _with_merge_patch(_0_19, patch=3)
_0_20 = _0_19_3._replace(series=Version(0, 20), patch=0, built_on=Version(2, 3), most_concurrent_flavors=32)

KUEUE_RELEASES = (_0_14, _0_14_5, _0_15, _0_16, _0_17, _0_18, _0_18_7, _0_19, _0_19_3, _0_20)
_BEFORE_TRAINJOBS = _0_14._replace(series=Version(0, 0), knows_trainjobs=False)
# By Trainer, for a cluster that does not name its Kueue: the recorded release, wherever that goes with it.
_ASSUMED = {Version(2, 0): _0_14, Version(2, 1): _0_16, Version(2, 2): _0_19, Version(2, 3): _0_19}


def kueue_release(cluster: Cluster) -> KueueRelease:
    """Without a patch number, the earliest of the series that goes with the cluster's Trainer."""
    newest = KUEUE_RELEASES[-1]
    if cluster.kueue is None:
        return _ASSUMED.get(cluster.trainer, newest)
    if cluster.kueue > newest.series:
        return newest
    rows = [row for row in KUEUE_RELEASES if row.series == cluster.kueue]
    if not rows:
        return _BEFORE_TRAINJOBS
    if cluster.kueue_patch is not None:
        return [row for row in rows if row.patch <= cluster.kueue_patch][-1]
    return next((row for row in rows if row.can_start(cluster.trainer)), rows[0])


def releases_for(trainer: Version) -> str:
    """Those that can start a job of this Trainer, in words."""
    rows = [row for row in KUEUE_RELEASES if row.can_start(trainer)]
    first, last = rows[0], rows[-1]
    if last is KUEUE_RELEASES[-1]:
        return f"{first.name} or later"
    following = KUEUE_RELEASES[KUEUE_RELEASES.index(last) + 1]
    if following.series == last.series:
        return f"{first.name} to {last.series}.{following.patch - 1}"
    return f"{first.name} to {last.series}"
