"""Ten times the input costs at most twelve times as much. Calls are counted, since a clock cannot be trusted."""

import cProfile
import json
import tracemalloc

from tests.support.projects import JOB, example_project, findings


def misspelt_references(folder, count):
    objects = [
        JOB.replace("resnet\n", f"job-{number}\n", 1)
        + f"    env: [{{name: A, valueFrom: {{configMapKeyRef: {{name: setings-{number}, key: a}}}}}}]\n"
        + f"---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: settings-{number}}}}}\n"
        for number in range(count)
    ]
    return example_project(folder / str(count), "---\n".join(objects))


def patches_on_one_list(folder, count):
    def patch(number):
        trainer = {"env": [{"name": f"V{number}", "value": "a"}]}
        body = {"kind": "TrainJob", "metadata": {"name": "any"}, "spec": {"trainer": trainer}}
        return {"target": {"kind": "TrainJob"}, "patch": json.dumps(body)}

    jobs = "---\n".join(JOB.replace("resnet\n", f"job-{number}\n", 1) for number in range(4))
    patches = json.dumps([patch(number) for number in range(count)])
    fault = "    numNodes: many\n"  # which makes the build be replayed
    return example_project(folder / str(count), f"{jobs}{fault}# overlays/team/kustomization.yaml\npatches: {patches}")


def calls(project):
    with cProfile.Profile() as profile:
        assert findings(project)
    return sum(entry.callcount for entry in profile.getstats())


def peak_bytes(project):
    tracemalloc.start()
    try:
        assert findings(project)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_suggestions_for_many_misspelt_names(tmp_path):
    few, many = misspelt_references(tmp_path, 30), misspelt_references(tmp_path, 300)
    findings(few)  # imports and tables
    assert calls(many) < 12 * calls(few)


def test_the_history_of_a_list_that_many_patches_add_to(tmp_path):
    few, many = patches_on_one_list(tmp_path, 25), patches_on_one_list(tmp_path, 250)
    findings(few)
    assert peak_bytes(many) < 12 * peak_bytes(few)
