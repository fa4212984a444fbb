PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP ?= $(BIN)/python -m pip

.PHONY: install demo lint check test format docs bench soak

install: $(VENV)/.installed

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(None if (3, 11) <= sys.version_info[:2] <= (3, 14) else \
	"The pinned versions need Python 3.11 to 3.14. Try: make PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runnable: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) install --quiet -c constraints.txt -e ".[dev]"
	touch $@ $(VENV)/.runnable

demo: $(VENV)/.runnable
	$(BIN)/pegs train

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

check: lint
	$(BIN)/pytest -n 2 -m "not slow"

test: lint
	$(BIN)/pytest -n 2

format: install
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs: install
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/site

bench: install
	$(BIN)/python -m benchmarks

soak: install
	$(BIN)/python -m benchmarks.soak
