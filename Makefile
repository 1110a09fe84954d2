PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
FOLDERS := cli envs export inference training
BUILD_INPUTS := setup.cfg setup.py pyproject.toml $(wildcard */*.pyx */*.pxd)

.PHONY: quickstart install test lint

quickstart: install
	$(BIN)/muzero train connect4 --minutes 2.5 --out runs/quickstart
	$(BIN)/muzero play runs/quickstart --opponent uct:100
	@echo "Your turn: $(VENV)/bin/muzero play runs/quickstart"

install: $(VENV)/installed

$(VENV)/installed: $(BUILD_INPUTS)
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable '.[dev]'
	touch $@

test: lint
	$(BIN)/pytest

# mypy must see the five folders as the package that they install as.
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/mypy/muzero
	for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/mypy/muzero/$$folder; done
	cd build/mypy && $(BIN)/mypy --config-file ../../pyproject.toml --explicit-package-bases -p muzero
