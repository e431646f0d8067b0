# `make demo` and `make test` need only Python 3.11+ and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
ENGINE := $(wildcard src/roughtape/_engine/*.py) $(shell grep -o 'src/roughtape/[a-z_/]*\.py' setup.py)
PEERS := .venv-peers
# One seed, to take a minute. A real sign-off takes five.
SIGNOFF := $(BIN)/roughtape signoff --rules examples/classic_bot.toml --seeds 4

.PHONY: demo install test lint bench validity clean

demo: install
	$(BIN)/roughtape --version
	$(SIGNOFF) --agent examples/classic_bot.py --out out/sound
	$(SIGNOFF) --agent examples/buggy_bot.py --out out/buggy; test $$? -eq 1
	@echo "One strategy, with and without four bugs: open out/sound/signoff.html and out/buggy/signoff.html."

install: $(VENV)/engine.stamp

test: $(VENV)/dev.stamp
	$(BIN)/python -m pytest -n auto $(ARGS)

lint: $(VENV)/dev.stamp
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/dev.stamp $(PEERS)/peers.stamp
	set -e; for script in benchmarks/*_speed.py; do \
		$(BIN)/python $$script --peer-python $(PEERS)/bin/python; done

validity: $(VENV)/dev.stamp
	$(BIN)/roughtape realism sideways-chop --out out
	set -e; for script in benchmarks/validity_*.py; do $(BIN)/python $$script; done

clean:
	rm -rf $(VENV) $(PEERS) build out
	find src -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# A compiled module hides its source, so the old ones go before each build.
$(VENV)/engine.stamp: $(ENGINE) pyproject.toml setup.py | $(BIN)/python
	find src -name '*.so' -delete
	$(PIP) -e .
	$(BIN)/python -m compileall -q src
	touch $@

# The extras by name, so that pip does not build the engine a second time.
$(VENV)/dev.stamp: $(VENV)/engine.stamp constraints.txt
	$(BIN)/python -c 'from importlib.metadata import requires; \
		print(*(r.split(";")[0] for r in requires("roughtape") \
		if "verifiers" not in r and "roughtape" not in r), sep="\n")' > $(VENV)/dev.txt
	$(PIP) -r $(VENV)/dev.txt
	touch $@

$(PEERS)/peers.stamp: benchmarks/peers.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/python -m pip install --quiet -r $<
	touch $@
