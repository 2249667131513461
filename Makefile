# Each target sets up what it needs in $(VENV). It takes Python 3.11 or later and a C compiler.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SOURCES := pyproject.toml setup.py $(wildcard csrc/*) $(shell find lbl -name '*.pyx' -o -name '*.pxd')

.PHONY: demo wheels test test-clang test-python314 test-arm test-sanitizers test-floors \
	test-kernels lint clean

demo: $(VENV)/.built
	$(BIN)/lbl-train --demo

# An sdist and wheels in dist/. The one for Arm needs aarch64-linux-gnu-gcc.
wheels:
	PYTHON=$(PYTHON) tools/wheels.sh

# HYPOTHESIS_PROFILE=long makes a fuzzer of it.
test: $(VENV)/.built $(VENV)/.test test-kernels
	$(BIN)/pytest --numprocesses auto --maxprocesses 4

# The tests under another compiler, Python or CPU, each built in a folder of its own under build/.
# TESTS chooses among them. tools/test-elsewhere.sh says what each needs.
test-clang test-python314 test-arm test-sanitizers: test-%:
	PYTHON=$(PYTHON) tools/test-elsewhere.sh $* $(TESTS)

# The tests again, built and run with the oldest declared series of each dependency.
test-floors: FLOORS := build/floors
test-floors:
	rm -rf $(FLOORS)
	$(PYTHON) -m venv $(FLOORS)/venv
	git ls-files -z | xargs -0 cp --parents -t $(FLOORS)
	grep -oE '"[A-Za-z_-]+(\[[a-z]+\])?>=[0-9.]+"' pyproject.toml | grep -v import-linter \
	    | sed -E 's/"//g; s/\[.*\]//; s/>=([0-9.]+)/==\1.*/' | sort -u > $(FLOORS)/floors.txt
	cd $(FLOORS) && venv/bin/pip install --quiet -c floors.txt setuptools Cython wheel \
	    && venv/bin/pip install --quiet -c floors.txt --prefer-binary --no-build-isolation --editable '.[test]' \
	    && venv/bin/pytest --numprocesses auto --maxprocesses 4

# For another CPU: make test-kernels CC=aarch64-linux-gnu-gcc CFLAGS=-static EMULATOR=qemu-aarch64
test-kernels:
	mkdir -p build
	$(CC) -O2 -Wall -ffp-contract=fast -fno-math-errno -Icsrc $(CFLAGS) csrc/*.c tests/csrc/*.c \
	    -lm -o build/test_kernels
	$(EMULATOR) build/test_kernels

lint: $(VENV)/.built $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python tools/check_style.py lbl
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
	print(*(r.replace('extra == \"$*\"', 'os_name != \"\"') for r in requires('lbl') \
	if 'extra == \"$*\"' in r), sep='\n')" > $@.txt
	$(BIN)/pip install --quiet --requirement $@.txt
	touch $@
