PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALLED := .venv/.installed
# Development tools load the settings, and must not touch a real desk.
SCRATCH := env -u DATABASE_URL -u REDIS_URL NURSEDESK_DATA_DIR=.venv/scratch-desk
PYTEST := $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal
# Every test process would otherwise compile the project and its tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo run test test-postgres test-slow test-meaning lint audit format migrations requirements

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

demo: $(INSTALLED) ## Serve a demo desk with sample messages arriving (PORT=8000)
	@exec $(BIN)/nursedesk demo --port $(PORT)

run: $(INSTALLED) ## Serve your own desk (PORT=8000)
	@exec $(BIN)/nursedesk serve --port $(PORT)

test: $(INSTALLED) ## Test every feature on SQLite, with one journey in a browser
	$(PYTEST) -m "not slow"

test-postgres: $(INSTALLED) ## Repeat the database tests on a PostgreSQL that they start themselves
	TEST_DATABASE=postgres $(PYTEST) -m "not slow or each_database"

# The drills mostly wait, so they have a process to themselves beside two that are busy.
test-slow: $(INSTALLED) ## Run the rest: browsers, real servers, fault drills, crawlers and fuzzing
	$(BIN)/pytest --numprocesses 3 --dist loadgroup -m slow

test-meaning: $(INSTALLED) ## Install the meaning extra, and test it with a 90 MB model
	$(BIN)/pip install --quiet --disable-pip-version-check -c requirements.txt -e ".[meaning]"
	$(BIN)/pytest tests/meaning -m downloads

lint: $(INSTALLED) ## Check style, types, layers and migrations
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/djlint templates --lint
	@# djlint's formatter would change how text renders, and its linter does not check width.
	! LC_ALL=C.UTF-8 grep -rnE '.{101}' templates
	$(SCRATCH) $(BIN)/mypy
	$(BIN)/lint-imports
	$(SCRATCH) $(BIN)/nursedesk makemigrations --check --dry-run

audit: ## Look up known flaws in the pinned dependencies (needs uv and the internet)
	uv tool run pip-audit --strict --disable-pip --no-deps -r requirements.txt

format: $(INSTALLED) ## Fix what ruff can
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

migrations: $(INSTALLED) ## Write the migrations for a change to the models
	$(SCRATCH) $(BIN)/nursedesk makemigrations
	$(BIN)/ruff format -q helpdesk/*/migrations

requirements: ## Pin every dependency in requirements.txt (needs uv)
	uv pip compile -q --universal --python-version 3.11 --extra dev --no-header \
		pyproject.toml -o requirements.txt

$(INSTALLED): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Nursedesk needs Python 3.11 or newer. Name one, as in: make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	@touch $@
