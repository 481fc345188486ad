# `make demo` and `make test` need only Python 3.11+, make and a C compiler.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

NATIVE := $(sort $(shell find probe_fw/core wringerx/native -name '*.[ch]' -o -name '*.def'))
ALL_C := $(sort $(shell find probe_fw wringerx examples tests $(wildcard benchmarks) -name '*.[ch]'))
STRICT_C := -std=c11 -Wall -Wextra -Werror -I.

.PHONY: demo test test-slow soak fuzz bench lint format warnings cortex-m4 probe sanitize clean FORCE
.DELETE_ON_ERROR:

demo: $(VENV)/installed $(VENV)/extension
	"$(BIN)/wringerx" demo

# The tests start Python many times, so it must keep its bytecode.
PYTEST := PYTHONDONTWRITEBYTECODE= "$(BIN)/python" -m pytest -q -n auto --dist loadfile

MARKED := not slow

# The probe's image builds while pip works. If it cannot, the tests that need it say why.
test:
	@$(MAKE) probe > /dev/null 2>&1 & \
		$(MAKE) --no-print-directory $(VENV)/dev $(VENV)/extension && wait
	$(PYTEST) -m '$(MARKED)' $(ARGS)

test-slow:
	@$(MAKE) --no-print-directory test MARKED=slow

EFFORT ?= 10

soak:
	@WRINGERX_EFFORT=$(EFFORT) $(MAKE) --no-print-directory test MARKED=

fuzz: $(VENV)/dev $(VENV)/extension
	"$(BIN)/python" -m tests.fuzz $(ARGS)

bench: $(VENV)/dev $(VENV)/extension
	"$(BIN)/python" -m benchmarks $(ARGS)

lint: $(VENV)/dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	@clang-format --dry-run --Werror $(ALL_C)

format: $(VENV)/dev
	"$(BIN)/ruff" format .
	@clang-format -i $(ALL_C)

clean:
	rm -rf build dist *.egg-info wringerx/native/*.so $(VENV)/extension

# Set-up. Each step leaves a stamp in the virtual environment.

PIP := "$(BIN)/python" -m pip install -q --disable-pip-version-check

# This builds the extension too.
$(VENV)/installed: pyproject.toml setup.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"wringerx needs Python 3.11 or later: try `make PYTHON=python3.11`")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'setuptools>=77' -e .
	@echo $(NATIVE) > $(VENV)/sources
	@touch $@ && touch $(VENV)/extension

# The extra's requirements alone, since pip would build the extension again.
$(VENV)/dev: $(VENV)/installed
	@"$(BIN)/python" -c 'import tomllib; project = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
		print(*project["optional-dependencies"]["dev"], sep="\n")' > $@.txt
	$(PIP) --no-compile -r $@.txt
	@touch $@

# Changes only when a source is added or removed, which no source's own date would show.
$(VENV)/sources: FORCE | $(VENV)/installed
	@echo $(NATIVE) | cmp -s - $@ || echo $(NATIVE) > $@

$(VENV)/extension: $(VENV)/sources $(NATIVE) wringerx/native/build.py
	"$(BIN)/python" setup.py -q build_ext --inplace --force
	@touch $@

# Checks of the C. The examples' own build has the same warnings.

PORTABLE := $(sort $(shell find probe_fw/drivers probe_fw/serial -name '*.c'))

warnings:
	@echo $(sort $(filter %.c,$(NATIVE)) $(PORTABLE)) | \
		xargs -n 1 -P "$$(getconf _NPROCESSORS_ONLN)" $(CC) $(STRICT_C) -O2 -S -o /dev/null

# The probe core must link with nothing but libgcc and the four functions that GCC itself may call.
CORE := $(filter probe_fw/core/%.c,$(NATIVE))
ARM := arm-none-eabi-
CORTEX_M4 := -mcpu=cortex-m4 -mthumb -Os -ffreestanding -nostdlib

cortex-m4: probe
	@mkdir -p build
	$(ARM)gcc $(CORTEX_M4) $(STRICT_C) -r $(or $(CORE),-x c probe_fw/core/target.h) -lgcc -o build/core.o
	$(ARM)nm --undefined-only build/core.o > build/core.needs
	@! grep -Ev ' mem(cpy|move|set|cmp)$$' build/core.needs || \
		{ echo 'the probe core needs these symbols, which a probe does not have'; exit 1; }
	$(ARM)size build/core.o

# The probe's image. Beside it lies its graph of calls, for the test of the stack's size.
BOARD := nucleo_f4
IMAGE := build/probe/$(BOARD)
IMAGE_SOURCES := $(CORE) $(PORTABLE) $(wildcard probe_fw/boards/*.c probe_fw/boards/$(BOARD)/*.c)
# The image only just fits. Each of these has been measured to make it smaller.
SMALLEST := -flto -flto-partition=one -fno-inline-functions-called-once -fno-move-loop-invariants \
	-fno-tree-loop-im -fno-schedule-insns2 -fno-expensive-optimizations -fno-section-anchors \
	-fno-if-conversion -fno-partial-inlining -fno-guess-branch-probability

probe: $(IMAGE).bin

$(IMAGE).elf: $(shell find probe_fw -type f) Makefile
	@mkdir -p $(@D)
	@$(ARM)gcc $(CORTEX_M4) $(STRICT_C) $(SMALLEST) -g -fno-strict-aliasing -fcallgraph-info=su \
		-T probe_fw/boards/$(BOARD)/image.ld -Wl,--gc-sections,--fatal-warnings,--print-memory-usage \
		$(IMAGE_SOURCES) -lgcc -o $@

$(IMAGE).bin: $(IMAGE).elf
	$(ARM)objcopy -O binary $< $@

# Runs in a copy of the tree, so that the normal extension stays in place. Python's own flags
# define signed overflow and drop assertions: both are undone.
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
SANITIZED := build/sanitized
C_TESTS := $(addprefix tests/,sim isa lang session search campaign network explain supply energy \
	boards/test_swd_port.py boards/test_swd_watches.py boards/test_sbw_device.py)
# These give the C damaged bytes. Python's own allocator would hide an overrun of a short `bytes`,
# though not of what C or cffi allocates.
C_INPUT_TESTS := $(wildcard tests/probe tests/fuzz)
# To learn where a block was allocated and freed, pass ASAN_OPTIONS=malloc_context_size=30.
UNDER_ASAN = cd $(SANITIZED) && PYTHONPATH="$$PWD" LD_PRELOAD="$$($(CC) -print-file-name=libasan.so)" \
	ASAN_OPTIONS=detect_leaks=0:abort_on_error=1:malloc_context_size=2:$(ASAN_OPTIONS) \
	UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1
# With ARGS, one of the two runs may have no test, for which pytest exits with 5.
SANITIZED_TESTS = $(PYTEST) --capture=sys -m 'not slow' $(1) $(if $(ARGS),$(ARGS) || [ $$? = 5 ])

sanitize: $(VENV)/dev
	rm -rf $(SANITIZED) && mkdir -p $(SANITIZED)
	cp -R $(filter-out build dist %.egg-info $(VENV),$(wildcard *)) $(SANITIZED)
	cd $(SANITIZED) && CFLAGS='$(SANITIZERS) -O1 -g1 -fno-omit-frame-pointer -fno-wrapv -UNDEBUG' \
		LDFLAGS='$(SANITIZERS)' "$(BIN)/python" setup.py -q build_ext --inplace --force
	nm -D $(SANITIZED)/wringerx/native/*.so | grep -q __asan_report
	$(UNDER_ASAN) PYTHONMALLOC=malloc $(call SANITIZED_TESTS,$(C_INPUT_TESTS))
	$(UNDER_ASAN) $(call SANITIZED_TESTS,$(C_TESTS))
