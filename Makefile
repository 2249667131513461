# Each target sets up what it needs in $(VENV). It takes Python 3.10 or later and a C compiler.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml setup.py $(wildcard csrc/*) $(shell find lbl -name '*.pyx' -o -name '*.pxd')

.PHONY: demo test test-kernels lint clean

demo: $(VENV)/.built
	$(BIN)/lbl-train --demo

test: $(VENV)/.built $(VENV)/.test test-kernels
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

# For another CPU, set CC to a cross compiler and EMULATOR to what runs its programs.
test-kernels:
	mkdir -p build
	$(CC) -O2 -Wall -ffp-contract=fast -fno-math-errno -Icsrc $(CFLAGS) csrc/*.c tests/csrc/*.c \
	    -lm -o build/test_kernels
	$(EMULATOR) build/test_kernels

lint: $(VENV)/.built $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

clean:
	rm -rf $(VENV) build dist lbl.egg-info
	find lbl -name '*.so' -delete

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.built: $(SOURCES) | $(BIN)/pip
	@echo 'Compiling lbl, which takes about a minute.'
	$(BIN)/pip install --quiet --editable . --config-settings editable_mode=compat
	touch $@

# An extra's packages, without building lbl a second time.
$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(VENV)/.built
	$(BIN)/python -c "from importlib.metadata import requires; \
	print(*(r.split(';')[0] for r in requires('lbl') if '\"$*\"' in r), sep='\n')" > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@
