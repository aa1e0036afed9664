"""One slip gives one finding, whose help names the slip."""

import pytest

from tests.support.projects import edit, findings, trainops

RESOURCES = """\
      requests: {cpu: "96", memory: 512Gi, nvidia.com/gpu: 8}
      limits: {memory: 512Gi, nvidia.com/gpu: 8}
"""


@pytest.mark.parametrize(
    ("old", "new", "help"),
    [
        (RESOURCES, "      limits: {gpu: 8}\n", "`nvidia.com/gpu`"),
        ("    numNodes: 2\n", "    volumes: [{name: data, emptyDir: {}}]\n", "with a RuntimePatch"),
        ("  labels:\n    kueue.x-k8s.io/queue-name: training\n", "", "`kueue.x-k8s.io/queue-name: training`"),
    ],
)
def test_a_slip_in_a_job(tmp_path, old, new, help):
    trainops("init", cwd=tmp_path)
    edit(tmp_path / "overlays/vision/resnet.yaml", old, new)
    [finding] = findings(tmp_path, "--cluster", "gpu-east")
    assert finding["file"] == "overlays/vision/resnet.yaml"
    assert help in finding["help"]
