"""Helm charts, remote bases and plugins go to the kustomize program, and only on request."""

import os
import subprocess

import pytest

from tests.support.kustomizations import built, compose, said
from tests.support.needs import program
from tests.support.objects import write_tree
from tests.support.projects import example_project, trainops
from tests.support.repositories import commit
from trainops._compose.composer import Composer, Options
from trainops._documents.git import GitRevision
from trainops._documents.parsed_files import Library
from trainops._schema.catalog import NEWEST_KUBERNETES, NEWEST_TRAINER, schemas_for

ACCOUNT = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: made}}"
PLUGIN = """\
# base/kustomization.yaml
generators: [plugin.yaml]
# base/plugin.yaml
apiVersion: example.com/v1
kind: Maker
metadata: {name: a, annotations: {config.kubernetes.io/function: "exec: {path: ./make.sh}"}}
"""
PLUGIN_FLAGS = ("--enable-alpha-plugins", "--enable-exec")


def script(path, text):
    write_tree(path.parent, {path.name: f"#!/bin/sh\n{text}\n"})
    path.chmod(0o755)


@pytest.fixture
def on_path(monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(program("kustomize")) + os.pathsep + os.environ["PATH"])


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("helmCharts: [{name: a}]", "kustomization.yaml:1:1"),
        ("helmChartInflationGenerator: [{chartName: a}]", "kustomization.yaml:1:1"),
        ("resources: ['https://example.invalid/a.yaml']", "kustomization.yaml:1:13"),
        ("components: ['git@example.invalid:a/b.git']", "kustomization.yaml:1:14"),
        (f"resources: [base]\n{PLUGIN}", "base/plugin.yaml:2:7"),
    ],
)
def test_without_opting_in_nothing_is_started(tmp_path, monkeypatch, text, place):
    monkeypatch.delattr(subprocess, "Popen")
    composition = compose(tmp_path, text)
    assert said(composition) == [f"needs-kustomize {place}"]
    assert "fallback: true" in composition.findings[0].help


def test_only_the_base_with_the_plugin_is_handed_over(tmp_path, on_path):
    script(tmp_path / "base/make.sh", f"cat >/dev/null; echo '{ACCOUNT}'")
    text = f"namePrefix: a-\nresources: [base, runtime.yaml, job.yaml]\n{PLUGIN}"
    composition = compose(tmp_path, text, fallback=True, fallback_arguments=PLUGIN_FLAGS)
    account, _, job = composition.resources
    assert (account.name, str(account.position(("kind",)))) == ("a-made", "base/plugin.yaml:2:7")
    assert job.spec["runtimeRef"] == {"name": "a-torch"}


def test_a_chart_is_inflated_by_the_helm_that_the_arguments_name(tmp_path, on_path):
    script(tmp_path / "helm", f"""[ "$1" = version ] && echo v3.17.0 || echo '{ACCOUNT}'""")
    text = "namespace: a\nhelmCharts: [{name: local}]\n# charts/local/values.yaml\n{}"
    arguments = ("--enable-helm", "--helm-command", str(tmp_path / "helm"))
    assert list(built(tmp_path, text, fallback=True, fallback_arguments=arguments)) == ["ServiceAccount/made"]


def test_a_base_in_another_repository_is_cloned(tmp_path, on_path):
    other = write_tree(tmp_path / "other", {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": ACCOUNT})
    commit(other)
    text = f"resources: ['file://{other}?ref=main']"
    assert list(built(tmp_path / "own", text, fallback=True)) == ["ServiceAccount/made"]


def test_the_programs_refusal_is_quoted(tmp_path, on_path):
    (found,) = compose(tmp_path, "helmCharts: [{name: local}]", fallback=True).findings
    assert found.rule == "needs-kustomize"
    assert "--enable-helm" in found.message


def test_a_missing_program_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    (found,) = compose(tmp_path, "helmCharts: [{name: local}]", fallback=True).findings
    assert "put it on PATH" in found.help


def test_a_project_opts_in_and_so_does_its_earlier_revision(tmp_path, on_path):
    settings = f"""
        # trainops.yaml
        kustomize: {{fallback: true, arguments: {list(PLUGIN_FLAGS)}}}
        # overlays/team/kustomization.yaml
        resources: [../../base]
        """
    project = example_project(tmp_path, settings, PLUGIN)
    script(project / "base/make.sh", f"cat >/dev/null; echo '{ACCOUNT}'")
    result = trainops("generate", cwd=project)
    assert result.status == 0, result.out
    assert "name: made" in next(project.glob("manifests/clusters/gpu/team/*")).read_text()
    commit(project)
    script(project / "base/make.sh", "exit 1")
    options = Options(fallback=True, fallback_arguments=PLUGIN_FLAGS)
    earlier = Composer(
        Library(GitRevision(str(project), "main")), schemas_for(NEWEST_KUBERNETES, NEWEST_TRAINER), options
    )
    assert [each.name for each in earlier.build("overlays/team").resources] == ["made"]


def test_the_bases_of_what_is_handed_over_are_among_its_sources(tmp_path, on_path):
    text = "# a/kustomization.yaml\nresources: [../b]\nhelmCharts: [{name: a}]\n# b/kustomization.yaml\nresources: []"
    assert "b/kustomization.yaml" in compose(tmp_path, text, "a", fallback=True).files


def test_a_base_outside_the_project_is_not_handed_over(tmp_path, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    text = "helmCharts: [{name: a}]\nresources: [b]\n# b/kustomization.yaml\nresources: [../../beside]"
    composition = compose(tmp_path / "project", text, fallback=True)
    assert said(composition) == ["path-outside-project b/kustomization.yaml:1:13"]
