PYTHON ?= python3
BIN := .venv/bin
TEST_BIN := .venv-test/bin
# The programs that tests compare against. They come from conda-forge, through micromamba.
TOOLS := kustomize=5.8 etcd kubernetes-server=1.34 kubernetes-client=1.34 conftest actionlint jq lua

.PHONY: generate check test e2e lint docs wheel tools bench

generate: .venv/ready ## write manifests/
	@$(BIN)/trainops generate

check: .venv/ready ## what a pull request runs; BASE=origin/main also checks changes as updates
	@$(BIN)/trainops generate --check $(if $(BASE),--base '$(BASE:...=)...')
	@$(BIN)/trainops policy test

test: .venv-test/ready
	$(TEST_BIN)/pytest -n auto --dist loadfile $(ARGS)

e2e: .venv-test/ready ## the scenarios on a real Argo CD; needs a disposable cluster, as docs/testing.md says
	$(TEST_BIN)/python -m tests.e2e --command $(TEST_BIN)/trainops \
		--kubeconfig='$(E2E_KUBECONFIG)' --context='$(E2E_CONTEXT)' $(ARGS)

lint: .venv-test/ready
	$(TEST_BIN)/ruff check .
	$(TEST_BIN)/ruff format --check .
	$(TEST_BIN)/mypy
	$(TEST_BIN)/python scripts/complexity.py

docs: .venv/ready ## write docs/rules.md from the rules' own pages
	$(BIN)/trainops explain --all > docs/rules.md

wheel: .venv/ready ## install the wheel on the oldest and the newest Python that trainops supports
	PYTHON=$(BIN)/python scripts/try_wheel.sh 3.11 3.15

tools:
	micromamba create --yes --quiet --prefix '$(CURDIR)/.tools' --override-channels --channel conda-forge $(TOOLS)

bench: .venv/ready
	$(BIN)/python scripts/bench.py $(ARGS)

.venv-test/ready: EXTRAS := [test,lint,cluster,migrate]
.venv/ready .venv-test/ready: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --editable '.$(EXTRAS)'
	@touch $@
