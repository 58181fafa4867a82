PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -rs -n 2 --dist worksteal --durations 10
DEMO_RUN := runs/demo-$(shell date +%Y%m%d-%H%M%S)

# pip compiles nothing below, so without this each process that the tests start would compile torch anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow lint kernels chromium

demo: .venv/installed-train
	$(BIN)/dice train bluffers_memory --out $(DEMO_RUN)
	$(BIN)/dice eval $(DEMO_RUN) --games 10000

# mypy leaves a core idle, which compiles the kernels once for both of pytest's workers.
test:
	$(MAKE) --jobs 2 --output-sync chromium kernels lint
	$(PYTEST) -m "not slow"

# The rules are run once more with bounds checks, which kernels otherwise lack.
test-slow: .venv/installed-dev chromium
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=0 $(BIN)/pytest -q -m "not slow" tests/envs/test_rules.py
	$(PYTEST) -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The released pickles use both games, their bots and the networks.
kernels: .venv/installed-dev
	$(BIN)/pytest -q tests/project/test_released.py

# The browser tests need Chromium. Without it they say that they were skipped, except in CI.
chromium:
	@{ command -v chromium || command -v chromium-browser || command -v google-chrome; } >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium >/dev/null; } \
		|| echo "Could not install Chromium; put it on PATH to run the browser tests."

.venv/installed-%: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[$*]"
	touch $@
