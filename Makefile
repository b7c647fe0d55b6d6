PYTHON ?= python3
BIN := .venv/bin
ROUTE ?= wheel

.PHONY: demo serve test browser-test postgres-test manual-test install-test references messages lint bench

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: .venv/installed
	$(BIN)/workup example heart demo
	$(BIN)/workup fit demo/study.toml --out demo/results

serve: .venv/installed
	$(BIN)/workup serve --data demo/app --examples

test: .venv/installed
	PYTHONWARNDEFAULTENCODING=1 $(BIN)/pytest --numprocesses auto

browser-test: .venv/installed
	$(BIN)/pytest -m browser tests/web tests/report

# Debian's pg_virtualenv makes a cluster on loopback for one command, and removes it however that ends.
postgres-test: .venv/installed
	WORKUP_TEST_POSTGRES=postgresql:///postgres pg_virtualenv -t $(BIN)/pytest --numprocesses auto \
		-m "" tests/web --ignore tests/web/test_browser.py

manual-test: .venv/installed
	$(BIN)/pytest --numprocesses auto -m manual tests/docs

# ROUTE is wheel, git (the last commit) or oldest (each dependency at its lower bound).
install-test: .venv/installed
	WORKUP_TEST_PYTHON=$(PYTHON) WORKUP_TEST_ROUTE=$(ROUTE) $(BIN)/pytest -m install tests/install

references: .venv/installed
	$(BIN)/python -m docs.references

messages: .venv/installed
	$(BIN)/pybabel compile --domain django --directory src/workup/web/locale

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python -m benchmarks $(DATA)
