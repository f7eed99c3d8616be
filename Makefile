# Every target does its own set-up in .venv, from the versions in constraints.txt.

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
	--constraints constraints.txt --build-constraints constraints.txt
PINS := pyproject.toml constraints.txt

.PHONY: demo run test test-quick check-deploy lint format bench docs pins

demo: .venv/.core  ## Play generated news through the pipeline, with the dashboard
	$(BIN)/newsvec demo $(ARGS)

run: .venv/.core  ## Follow the live feed
	$(BIN)/newsvec run $(ARGS)

test: .venv/.dev  ## Run every test
	$(BIN)/pytest $(ARGS)

test-quick: .venv/.dev  ## Run the tests that start no process and no server
	$(BIN)/pytest -m "not slow and not services" $(ARGS)

check-deploy: .venv/.dev  ## Try the manifests, alerts, compose file and image; see docs/deployment.md
	$(BIN)/pytest tests/deploy $(ARGS)

lint: .venv/.dev  ## Check style, the direction of imports, and types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/.bench  ## Measure speed beside MiniLM; see docs/performance.md
	for name in speed stages scaling commands cluster; do \
		$(BIN)/python -m benchmarks.$$name $(ARGS) || exit; \
	done

docs: .venv/.dev  ## Rewrite the files that are made from the code
	$(BIN)/python -m scripts.command_reference > docs/commands.md
	$(BIN)/python -m scripts.schemas schemas

pins: $(BIN)/uv  ## Rewrite constraints.txt after a change of dependencies
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --group dev --group bench \
		--universal --python-version 3.11 --no-header --no-annotate --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

# A short generated feed compiles the kernels here, so that no command waits for that.
.venv/.core: $(PINS) | $(BIN)/uv
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q newsvec
	$(BIN)/python -m newsvec.workers.warm_up
	touch $@

.venv/.dev: .venv/.core
	$(INSTALL) --editable . --all-extras --requirements pyproject.toml --group dev
	touch $@

.venv/.bench: .venv/.dev
	$(INSTALL) --group bench
	touch $@
