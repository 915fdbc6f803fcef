# The first of these that is Python 3.11 or later makes the environment.
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin
# In its default mode an editable install would be hidden by a user's own analysis/ folder.
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt \
	--config-settings editable_mode=compat --editable
DEMO := runs/demo-$(shell date +%Y%m%d-%H%M%S)
KERNEL_TESTS := $(patsubst %,tests/netsim/test_%.py,kernel engine ghz random_networks sharing tally)

# PyTorch's tests have an environment of their own, since its tested CPU build is for Python 3.11.
TORCH_PYTHON ?= python3.11
TORCH_BIN := .venv-torch/bin

.PHONY: install demo test test-suite test-bounds test-torch lint benchmark claims docs

install: .venv/installed

demo: .venv/installed
	$(BIN)/qfedsim run demo --no-figures --out $(DEMO)
	$(BIN)/qfedsim report $(DEMO)

test: test-suite test-bounds

test-suite: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

test-bounds: .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -p no:cacheprovider $(KERNEL_TESTS)

test-torch: .venv-torch/installed
	NEEDS_TORCH=1 $(TORCH_BIN)/pytest -p no:cacheprovider tests/learning/frameworks/test_torch.py \
		tests/scenarios/test_prediction.py::test_a_module_with_a_personal_head

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-dev
	$(INSTALL) '.[benchmarks]'
	$(BIN)/python -m benchmarks

claims: .venv/installed-dev
	$(BIN)/python -m benchmarks.claims

docs: .venv/installed-dev
	$(BIN)/python -m docs.generate
	$(BIN)/sphinx-build -M html docs site --quiet --fail-on-warning --fresh-env
	@echo "The manual is in site/html/index.html"

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo "qfedsim needs Python 3.11 or later" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: setup.cfg constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,docs,sequence,cluster,ibm,pennylane,gym]'
	touch $@ .venv/installed

.venv-torch/installed: setup.cfg constraints.txt
	$(TORCH_PYTHON) -m venv .venv-torch
	$(TORCH_BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt \
		--config-settings editable_mode=compat --editable '.[pennylane]' \
		torch==2.13.0 qiskit-machine-learning pytest
	touch $@
