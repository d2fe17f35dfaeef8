PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test faults services lint bench accuracy

demo: .venv/installed
	@$(BIN)/pagecast demo
	@echo "The command is $(BIN)/pagecast; \`. $(BIN)/activate\` puts it on your PATH." >&2

test: .venv/dev-installed kafka
	$(BIN)/pytest -m "not faults"

faults: .venv/dev-installed kafka
	$(BIN)/pytest -m faults

services: .venv/dev-installed
	@exec $(BIN)/python -m tests.services

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev-installed kafka
	DATA=$(DATA) $(BIN)/python -m benchmarks $(ARGS)

accuracy: .venv/dev-installed
	$(BIN)/python -m benchmarks.accuracy $(DATA) $(ARGS)

# Without Java and Maven this fails, and the tests that need Kafka say so and skip.
.PHONY: kafka
kafka: .venv/dev-installed
	-@$(BIN)/python -m tests.services --fetch

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing pagecast into .venv ..." >&2
	@$(BIN)/pip install -q -c constraints.txt -e . >&2
	@touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing pagecast and its test tools into .venv ..." >&2
	@$(BIN)/pip install -q -c constraints.txt -e '.[dev]' >&2
	@touch $@ .venv/installed
