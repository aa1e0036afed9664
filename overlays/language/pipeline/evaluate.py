"""Scores a checkpoint and publishes the report. To compile: `pip install kfp`, then `python evaluate.py`."""

from kfp import compiler, dsl

IMAGE = "registry.example.com/ml/summarise:0.9.2"


@dsl.container_component
def score(checkpoint: str, report: dsl.Output[dsl.Artifact]):
    return dsl.ContainerSpec(IMAGE, ["python", "score.py"], ["--checkpoint", checkpoint, "--report", report.path])


@dsl.container_component
def publish(report: dsl.Input[dsl.Artifact]):
    return dsl.ContainerSpec(IMAGE, ["python", "publish.py"], [report.path])


@dsl.pipeline(name="evaluate")
def evaluate(checkpoint: str = "s3://example-checkpoints/summarise/latest"):
    scored = score(checkpoint=checkpoint).set_cpu_request("8").set_memory_request("32G")
    publish(report=scored.outputs["report"])


if __name__ == "__main__":
    compiler.Compiler().compile(evaluate, __file__.removesuffix(".py") + ".yaml")
