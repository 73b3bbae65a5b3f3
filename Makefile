PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test pytest lint docs

demo: .venv/ready
	$(BIN)/python docs/examples/demo.py

test: .venv/ready
	$(MAKE) -j2 lint docs pytest

pytest: .venv/ready
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

docs: .venv/ready
	$(BIN)/sphinx-build -q -W --keep-going docs docs/_build

.venv/ready: pyproject.toml setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile -e ".[plot,dask]" --group dev
	touch $@
