PYTHON ?= python3
KERNEL_PYTHON ?= python3.12
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test test-manual test-kernel lint benchmark

run: .venv/has-acpx
	$(BIN)/python scripts/evolve.py $(ARGS)

test: .venv/has-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal -m "not manual" $(ARGS)

test-manual: .venv/has-dev
	$(BIN)/python -m pytest -n 2 --dist worksteal -m manual $(ARGS)

test-kernel: .venv-kernel/has-dev
	JAX_PLATFORMS=cpu .venv-kernel/bin/python -m pytest -n 2 -m kernel tests/test_scorers.py tests/test_devices.py $(ARGS)

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/has-dev
	$(BIN)/python -m benchmarks.generations

.venv/pyvenv.cfg:
	$(PYTHON) -c "import sys; sys.exit(None if sys.version_info >= (3, 11) else 'acpx needs Python 3.11 or later: set PYTHON')"
	$(PYTHON) -m venv .venv

.venv/has-acpx: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/has-dev: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -e ".[dev]"
	touch $@ .venv/has-acpx

.venv-kernel/has-dev: pyproject.toml
	$(KERNEL_PYTHON) -m venv .venv-kernel
	.venv-kernel/bin/python -m pip install --quiet -e ".[compile,gymnax]" pytest pytest-xdist
	touch $@
