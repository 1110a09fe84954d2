PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
FOLDERS := cli envs export inference training
BUILD_INPUTS := setup.cfg setup.py pyproject.toml $(wildcard */*.pyx */*.pxd)

# Reverb needs an older TensorFlow, so it has an environment of its own, where it has a wheel.
REVERB_VENV ?= $(VENV)-reverb
REVERB_BIN := $(abspath $(REVERB_VENV))/bin
PLATFORM := $(shell $(PYTHON) -c 'import sys, sysconfig; print(sysconfig.get_platform(), *sys.version_info[:2])')
HAS_REVERB := $(findstring linux-x86_64 3 11,$(PLATFORM))
REVERB_TESTS := tests/cluster $(addprefix tests/test_,export.py learner.py replay_contract.py strategies.py)

.PHONY: quickstart install install-reverb test test-newest test-reverb lint

quickstart: install
	$(BIN)/muzero train connect4 --minutes 2.5 --out runs/quickstart
	$(BIN)/muzero play runs/quickstart --opponent uct:100
	@echo "Your turn: $(VENV)/bin/muzero play runs/quickstart"

install: $(VENV)/installed

# Python compiles what it imports, which is a small part of TensorFlow.
$(VENV)/installed: $(BUILD_INPUTS)
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --no-compile --editable '.[dev]'
	touch $@

install-reverb: $(REVERB_VENV)/installed

$(REVERB_VENV)/pinned: requirements.txt
	test -x $(REVERB_BIN)/pip || $(PYTHON) -m venv $(REVERB_VENV)
	grep '^[^ ]*==' requirements.txt | $(REVERB_BIN)/pip install --no-compile --requirement /dev/stdin pytest
	touch $@

# After the other environment, since both build the Cython modules in place.
$(REVERB_VENV)/installed: $(BUILD_INPUTS) $(REVERB_VENV)/pinned | $(VENV)/installed
	$(REVERB_BIN)/pip install --requirement requirements.txt
	touch $@

ifdef HAS_REVERB
test:
	$(MAKE) --jobs 2 --output-sync lint install-reverb
	$(MAKE) --jobs 2 --output-sync test-newest test-reverb

# The slowest tests run only under the TensorFlow that a TPU gets.
test-newest: SELECTED := -k 'not (lowers_to_xla or 8-mlp or two_workers)'
else
test: lint test-newest
	@echo "The Reverb tests did not run: it needs Linux on x86-64 with Python 3.11."
endif

test-newest: install
	$(BIN)/pytest $(SELECTED)

test-reverb: install-reverb
	MUZERO_NEWEST_PYTHON=$(BIN)/python $(REVERB_BIN)/pytest -p no:cacheprovider $(REVERB_TESTS)

# mypy must see the five folders as the package that they install as.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/mypy/muzero
	for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/mypy/muzero/$$folder; done
	cd build/mypy && $(BIN)/mypy --config-file ../../pyproject.toml --explicit-package-bases -p muzero
