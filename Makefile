PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: .venv/installed
	$(BIN)/workup example heart demo
	$(BIN)/workup fit demo/study.toml --out demo/results

test: .venv/installed
	$(BIN)/pytest --numprocesses auto

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m benchmarks.regression_speed
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.honesty
