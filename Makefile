PYTHON ?= python3
WORKERS ?= 3
BIN := .venv/bin
# The tests start hundreds of processes, each of which would compile its imports again.
unexport PYTHONDONTWRITEBYTECODE
# uv takes seconds where pip takes minutes.
ifneq ($(shell command -v uv),)
environment = uv venv --quiet --allow-existing --python $(PYTHON) $(1)
install = uv pip install --quiet --python $(1)/bin/python
else
environment = $(PYTHON) -m venv $(1)
install = $(1)/bin/python -m pip install --quiet
endif
check_python = $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "memgate needs Python 3.11 or later: make PYTHON=python3.11")'

.PHONY: demo client test pytest slow clients lint format snapshot tools

demo: .venv/installed
	$(BIN)/memgate demo

# The light distribution, for teammates' machines and CI jobs.
client:
	@$(check_python)
	rm -f dist/memgate_client-*.whl
	@$(PYTHON) memgate/light/backend.py dist

test: lint pytest

pytest: .venv/dev-installed tools
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder -m "not slow"

slow: .venv/dev-installed tools
	CI=true $(BIN)/pytest --numprocesses $(WORKERS) -m slow

# Claude Code, Codex and Gemini CLI against a mock model. They get no network, so the downloads come first.
clients: .venv/dev-installed .tools/clients/installed
	$(BIN)/python -c 'from memgate.runtime import binaries; from memgate.text import embed; binaries.programs(); embed.download()'
	tests/clients/offline $(BIN)/pytest tests/clients

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	home=$$(mktemp -d) && trap 'rm -rf "$$home"' EXIT && export MEMGATE_HOME=$$home && \
		$(BIN)/mypy && $(BIN)/python manage.py makemigrations --check --dry-run

format: .venv/dev-installed
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Records the API, MCP tools and commands as they are now, for tests/guards/test_contract.py.
snapshot: .venv/dev-installed
	$(BIN)/python -m tests.guards.contract

# The real linters and clients that the tests feed our output to.
tools: .tools/semgrep/installed .tools/copilotkit/installed
ifneq ($(shell command -v npm),)
tools: .tools/node_modules/installed
endif
ifneq ($(shell command -v micromamba),)
tools: .tools/go/installed .tools/forges/installed
endif

$(BIN)/python:
	@$(check_python)
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(call install,.venv) --constraint constraints.txt --editable .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(call install,.venv) --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed

.tools/%/installed: tests/tools/%.txt
	$(call environment,$(@D))
	$(call install,$(@D)) --requirement $<
	touch $@

.tools/%/installed: tests/tools/%.conda
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --override-channels --channel conda-forge $$(cat $<)
	touch $@

.tools/node_modules/installed: tests/tools/package.json
	mkdir -p .tools && cp $< .tools/
	cd .tools && npm install --silent --no-audit --no-fund --ignore-scripts
	touch $@

.tools/clients/installed: tests/clients/package.json
	mkdir -p $(@D) && cp $< $(@D)/
	cd $(@D) && npm install --silent --no-audit --no-fund --ignore-scripts
	touch $@
