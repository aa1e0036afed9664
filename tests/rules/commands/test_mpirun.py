import pytest
import yaml

from tests.support.needs import REPOSITORY
from tests.support.projects import JOB, findings

RUNTIME = REPOSITORY / "runtimes/deepspeed/runtime.yaml"


@pytest.mark.parametrize(
    ("command", "is_too_few"),
    [
        ("mpirun -np 8 python a.py", True),
        ("mpirun -np 8 python a.py : -np 8 python b.py", False),
        ("mpirun -np 2 --map-by ppr:1:node torchrun --nproc-per-node 8 a.py", False),
        ("mpirun -np 2 --map-by ppr:1:node bash start.sh", False),
    ],
)
def test_ranks_are_counted_only_where_each_is_one_process(tmp_path, command, is_too_few):
    job = yaml.safe_load(JOB)
    job["spec"]["runtimeRef"]["name"] = "deepspeed-distributed"
    gpus = {"limits": {"nvidia.com/gpu": 8}}
    job["spec"]["trainer"] = {"command": command.split(), "numNodes": 2, "resourcesPerNode": gpus}
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
    rules = [found["rule"] for found in findings(tmp_path, RUNTIME, "job.yaml")]
    assert rules == ["process-count-mismatch"] * is_too_few
