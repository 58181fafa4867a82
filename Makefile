PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -rs -n 2 --dist worksteal --durations 10
DEMO_RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)

# pip compiles nothing below, so without this each process that the tests start would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint bounds chromium

demo: .venv/installed-train
	$(BIN)/dice train bluffers_quick --out $(DEMO_RUN)
	$(BIN)/dice eval $(DEMO_RUN) --games 10000

# Installing and mypy leave a core idle, so those steps overlap.
test:
	$(MAKE) --jobs 2 --output-sync chromium bounds lint
	$(PYTEST) -m "not slow"

test-slow: .venv/installed-dev chromium
	$(PYTEST) -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bounds: .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 $(BIN)/pytest -q -n 2 tests/envs/test_rules.py

# The browser tests need Chromium. Without it they say that they were skipped, except in CI.
chromium:
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null; } \
		|| echo "Could not install Chromium; put it on PATH to run the browser tests."

.venv/installed-%: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[$*]"
	touch $@
