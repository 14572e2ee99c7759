PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test install lint bench docs

demo: .venv/has-runtime
	@$(BIN)/python scripts/demo.py

# Three workers keep two cores busy, as the tests of Slurm mostly wait.
test: .venv/has-test
	$(BIN)/pytest --numprocesses=3 --dist=loadfile --no-loadscope-reorder

install: .venv/has-everything

lint: .venv/has-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/lint-imports --no-cache

bench: .venv/has-everything
	$(BIN)/python scripts/bench

docs: .venv/has-test
	$(BIN)/python scripts/make_page_types.py
	$(BIN)/python scripts/make_docs.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "roofsweep needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/has-runtime: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/has-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[slurm,dev]'
	@touch $@ .venv/has-runtime

.venv/has-everything: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[nvidia,slurm,dev]'
	@touch $@ .venv/has-test .venv/has-runtime
