# Everything is installed inside .venv; delete that folder to start again.
PYTHON ?= python3
BIN := .venv/bin
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
# Later than the package's `latest` tag, which has no ulab.
WASM := @micropython/micropython-webassembly-pyscript@1.29.0-6
# Foxglove's own readers and schemas, which judge our logs in the tests.
VIEWERS := @mcap/core@2.2.2 @foxglove/rosmsg@5.0.5 @foxglove/rosmsg2-serialization@3.1.0 \
	@foxglove/schemas@2.1.0 fzstd@0.1.1

# The tests start many processes, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo setup dev runtimes viewers generate reference test lint bench soak flash

demo: setup
	$(BIN)/trundle demo

setup: .venv/installed runtimes

dev: .venv/installed-dev runtimes viewers

test: dev
	$(BIN)/pytest -n auto $(ARGS)

soak: dev
	$(BIN)/pytest -n auto -m "soak or ci" $(ARGS)

generate: .venv/installed
	$(BIN)/python -m tools.generate
	$(BIN)/python -m tools.api_reference

reference: .venv/installed
	$(BIN)/python tests/compatibility/record_reference.py
	$(BIN)/python tests/compatibility/record_digests.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m trundle_host.board.compiler

bench: dev
	$(BIN)/trundle bench $(if $(ON),--on $(ON))
	$(BIN)/python -m benchmarks.corners
	$(BIN)/python -m benchmarks.rigid
	$(BIN)/python -m benchmarks.estimator
	$(BIN)/python -m benchmarks.frames

flash: .venv/installed
	$(if $(BOARD),,$(error Name the board: make flash BOARD=pico [PORT=...] [ROBOT=robot.toml]))
	$(BIN)/trundle flash --board $(BOARD) $(if $(PORT),--on "$(PORT)") $(if $(ROBOT),--robot "$(ROBOT)")

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Trundle needs Python 3.11 or later: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[bags,dev,emulator,vda5050]'
	@$(BIN)/pip install --quiet --disable-pip-version-check --only-binary robotpy-wpimath --editable '.[bench]' \
		|| echo "WPILib did not install: going on without it in the benchmark."
	@$(BIN)/pip install --quiet --disable-pip-version-check --only-binary mujoco --editable '.[rigid]' \
		|| echo "MuJoCo did not install: going on without the rigid-body robots."
	@touch $@ .venv/installed

# Both are optional: without them the same firmware runs on CPython, and says so.
runtimes: | $(BIN)/pip
	@if [ -n "$$TRUNDLE_MICROPYTHON" ] || command -v micropython >/dev/null || [ -x .venv/micropython/bin/micropython ]; then :; \
	elif [ -z "$(CONDA)" ]; then echo "No micropython on PATH, and no conda to install it: going on without the unix runtime."; \
	else echo "Installing MicroPython from conda-forge"; \
		"$(CONDA)" create --quiet --yes --prefix "$(CURDIR)/.venv/micropython" --override-channels --channel conda-forge micropython >/dev/null \
		|| echo "That failed: going on without the unix runtime."; \
	fi
	@if [ -n "$$TRUNDLE_WASM" ] || [ -d .venv/wasm/node_modules/@micropython ]; then :; \
	elif ! command -v npm >/dev/null; then echo "No npm: going on without the wasm runtime."; \
	else echo "Installing MicroPython for WebAssembly from npm"; \
		npm install --silent --no-audit --no-fund --prefix .venv/wasm $(WASM) \
		|| echo "That failed: going on without the wasm runtime."; \
	fi

viewers: | $(BIN)/pip
	@if [ ! -d .venv/viewers/node_modules/@mcap ] && command -v npm >/dev/null; then \
		npm install --silent --no-audit --no-fund --prefix .venv/viewers $(VIEWERS) \
		|| echo "Foxglove's readers did not install: going on without their tests."; \
	fi
