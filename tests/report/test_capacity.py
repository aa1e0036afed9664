import re

from tests.support.fit import GPU, experiment, group, pod, pool, project, queueing, quota, training
from tests.support.projects import trainops
from trainops._k8s.versions import Version
from trainops._predict.scheduler.gpu_usage import Usage
from trainops._project.model import Cluster
from trainops._report.capacity import capacity_table

CLUSTER = Cluster("gpu", Version(1, 34), Version(2, 3), {})


def generated(folder, *objects, **settings):
    result = trainops("generate", cwd=project(folder, *objects, **settings))
    assert result.status == 0, result.out
    return result.out


def test_generate_sets_gpus_against_the_lower_quota_and_the_capacity(tmp_path):
    jobs = [*training(2, pod(8), name="a"), *training(3, pod(4), name="b"), *training(1, pod(), name="on-cpus")]
    quotas = [*queueing(group(h100=24)), quota({f"requests.{GPU}": 64})]
    table = """\
gpu: 28 GPUs asked for by 2 jobs, quota 24, capacity 32
  team  queue    jobs  GPUs  quota
  team  default     2    28     24  4 over
"""
    assert table in generated(tmp_path, *jobs, *quotas, nodePools=[pool("h100", 4, 8)], kueue="0.19")


def test_trials_count_side_by_side_and_runtimes_not_at_all(tmp_path):
    out = generated(tmp_path, experiment(parallel=3, nodes=2, gpus=4), training(1, pod(8))[0])
    assert "gpu: 24 GPUs asked for by 1 job, capacity not declared\n" in out


def test_quota_that_no_job_uses_is_in_the_heading_and_has_no_row(tmp_path):
    heading = "gpu: 0 GPUs asked for by 0 jobs, quota 16, capacity not declared\n\n"
    assert heading in generated(tmp_path, quota({f"requests.{GPU}": 16}))


def test_a_quota_of_no_gpus_has_no_table(tmp_path):
    assert "GPU" not in generated(tmp_path, quota({f"requests.{GPU}": 0}))


def test_a_cluster_without_gpus_has_no_table(tmp_path):
    assert "GPU" not in generated(tmp_path, *training(2, pod()))


def test_a_quota_that_teams_share_is_counted_once():
    usage = [Usage(team, "main", 1, 16, 24, "ClusterQueue/all") for team in ("speech", "vision")]
    heading, _, *rows = capacity_table(CLUSTER, usage, False).splitlines()
    assert "32 GPUs asked for by 2 jobs, quota 24," in heading
    assert [row.endswith("24  shared quota, 8 over together") for row in rows] == [True, True]


def test_a_thousand_teams_fit_on_a_screen_with_the_fullest_first():
    usage = [Usage(f"team-{index}", "", 2, index, 900, f"Namespace/{index}") for index in range(1000)]
    lines = capacity_table(CLUSTER, usage, False).splitlines()
    assert len(lines) == 17
    assert lines[2].split() == ["team-999", "2", "999", "900", "99", "over"]
    assert lines[-1].split() == ["985", "more", "1,970", f"{sum(range(986)):,}", f"{985 * 900:,}"]


def test_bars_are_for_a_terminal():
    usage = [Usage("full", "", 1, 9, 0, "a"), Usage("half", "", 1, 8, 16, "b"), Usage("free", "", 1, 8)]
    assert capacity_table(CLUSTER, usage, False).isascii()
    rows = re.sub(r"\x1b\[[\d;]*m", "", capacity_table(CLUSTER, usage, True)).splitlines()[2:]
    assert [(row.count("█"), row.count("·")) for row in rows] == [(20, 0), (10, 10), (0, 0)]
