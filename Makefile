PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo serve test browser-test postgres-test messages lint bench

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
	$(BIN)/pytest --numprocesses auto

browser-test: .venv/installed
	$(BIN)/pytest -m browser tests/web tests/report

# Debian's pg_virtualenv makes a cluster on loopback for one command, and removes it however that ends.
postgres-test: .venv/installed
	WORKUP_TEST_POSTGRES=postgresql:///postgres pg_virtualenv -t $(BIN)/pytest --numprocesses auto \
		-m "" tests/web --ignore tests/web/test_browser.py

messages: .venv/installed
	$(BIN)/pybabel compile --domain django --directory src/workup/web/locale

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[bench]"
	for name in honesty bedside regression_speed reading network_speed rules_speed jobs app_load api_load; do \
		$(BIN)/python -m benchmarks.$$name || exit; \
	done
