PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
VENV := .venv/.created-by-$(notdir $(PYTHON))
OLDEST ?= 3.14
NEWEST ?= 3.15

.PHONY: train install test lint bench gpu versions

# make train ARGS="model=resnet data=cifar10"
train: .venv/.core
	$(BIN)/train $(ARGS)

install: .venv/.extras

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.bench
	$(BIN)/python benchmarks/speed.py $(ARGS)

# The tests that need a GPU, and then the benchmark on it.
gpu: .venv/.bench
	$(BIN)/trainer doctor
	$(BIN)/pytest -k cuda
	$(BIN)/python benchmarks/speed.py --device cuda $(ARGS)

# The tests with the oldest declared version of every dependency, and with the newest. uv finds or fetches each Python.
versions: .venv/.versions
	$(call test_with,oldest,$(OLDEST),lowest-direct)
	$(call test_with,newest,$(NEWEST),highest)

define test_with
	$(BIN)/uv venv --clear --seed --python $(2) .venv/$(1)
	$(BIN)/uv pip install --python .venv/$(1) --resolution $(3) -e ".[onnx,slurm]"
	$(BIN)/uv pip freeze --python .venv/$(1) --exclude-editable --exclude setuptools > .venv/$(1)/versions.txt
	$(BIN)/uv pip install --python .venv/$(1) --constraints .venv/$(1)/versions.txt -e ".[dev]"
	OMP_NUM_THREADS=1 .venv/$(1)/bin/pytest -n 2 $(ARGS)
endef

# An existing .venv is reused only if it has the same Python version.
$(VENV):
	@$(PYTHON) --version >/dev/null 2>&1 || { \
		echo "$(PYTHON) is not on PATH. Install it, or name an interpreter: make PYTHON=/path/to/python" >&2; exit 1; }
	@test ! -e .venv/pyvenv.cfg || test "$$($(BIN)/python -V | cut -d. -f1,2)" = "$$($(PYTHON) -V | cut -d. -f1,2)" || { \
		echo ".venv was not created by $(PYTHON). Delete .venv, and run make again." >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	touch $@

.venv/.core: pyproject.toml | $(VENV)
	$(BIN)/pip install -e .
	touch $@

.venv/.extras: pyproject.toml | $(VENV)
	$(BIN)/pip install -e ".[dev,onnx,slurm]"
	touch .venv/.core $@

.venv/.bench: .venv/.extras
	$(BIN)/pip install -e ".[bench]"
	touch $@

.venv/.versions: | $(VENV)
	$(BIN)/pip install uv
	touch $@
