PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: run test test-fast lint schema

# Judges the shipped example twice, or with REPO=path your own repository.
run: .venv/installed
ifdef REPO
	@$(BIN)/couldfail verify -C "$$REPO"
else
	@$(BIN)/python examples/demo.py
endif

# Three workers keep two cores busy, as many tests wait for a time limit.
# Judged runs write no bytecode, so each would compile the probes that an editable install leaves as source.
test: lint
	$(BIN)/python -m compileall -q src/couldfail/runners/probes
	$(BIN)/python -m pytest -q -n 3 --dist worksteal

# The decisions, parsers and rules, which need no repository and start no runner.
test-fast: .venv/installed-dev
	$(BIN)/python -m pytest -q tests/core tests/syntax tests/results tests/gate/test_decisions.py \
		tests/project/test_one_maker.py tests/project/test_language_facts.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: .venv/installed
	$(BIN)/python -c 'import json, couldfail.core.contract_text as c; print(json.dumps(c.json_schema(), indent=2))' \
		> docs/contract.schema.json

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "couldfail needs Python 3.11 or newer: set PYTHON=")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/installed
