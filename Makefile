# Every target sets up .venv first. Choose its interpreter with `make PYTHON=python3.12 ...`.
PYTHON ?= python3
BIN := .venv/bin
# Each worker begins at its own part of the tests, so that they mostly compile different kernels.
ON_ALL_CORES := $(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal

.PHONY: paper test test-slow test-docs test-text docs lint bench bench-influence

paper: .venv/installed
	$(BIN)/dynsys paper

test: .venv/installed-dev
	$(ON_ALL_CORES) -m 'not (slow or docs or text)'

test-slow: .venv/installed-dev
	$(ON_ALL_CORES) -m slow

test-docs: .venv/installed-dev
	$(BIN)/pytest -q -m docs

docs: .venv/installed-docs
	rm -rf docs/gallery docs/reference out/doctrees out/site
	$(BIN)/sphinx-build --fail-on-warning --quiet --doctree-dir out/doctrees docs out/site

test-text: .venv/installed-text
	$(BIN)/pytest -q -m text

bench-influence: .venv/installed-text
	$(BIN)/python -m benchmarks.influence

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[bench]'
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	  echo "dynsys needs Python 3.11 or later, which '$(PYTHON)' is not." >&2; \
	  echo "Name another interpreter: make PYTHON=python3.12 $(MAKECMDGOALS)" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch .venv/installed $@

.venv/installed-docs: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[docs]'
	@touch .venv/installed $@

# Torch comes first, so that the extra accepts it. A CPU build that is already installed is kept.
TORCH ?= torch==2.13.0
.venv/installed-text: .venv/installed-dev
	$(BIN)/pip install --quiet --disable-pip-version-check '$(TORCH)'
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[text]'
	@touch $@
