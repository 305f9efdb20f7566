# Each target installs what it lacks, from Debian and PyPI.
#
#   make run [FILE=clip.mp4] [Q="What happens?"]   answer a question
#   make build                                     build/bin/stillframe
#   make wheel, make deb                           packages, in build/dist; `make check-packages` tries them
#   make test, make lint, make sanitize            checks; `make format` mends the layout
#   make check-all                                 those, and all that is too slow for CI
#   make bench [FILE=clip.mp4]                     speed and memory, beside transformers and llama.cpp
#   make bench-sampling                            64 frames of an hour, beside torchcodec
#   make bench-pruning                             what pruning saves, on Qwen2.5-VL-3B's shapes
#   make bench-serving [FILE=clip.mp4]             caches, batching and pauses; `make soak`: memory
#   make bench-reuse FILES="a.mp4 b.mp4"           what reuse saves, and what it costs each frame
#   make quality FILES="a.mp4 b.mp4"               answers with reuse, each pruner and the controls
#   make compare-models FOLDER=clips               right answers of each model, on real footage
#   make accuracy FILES="a.png b.mp4"              distance from transformers, and what int8 costs
#   make bench-python                              what Python adds to a first token, and to a start
#   make bench-refusals                            how soon an input past each limit is refused
#   make fuzz [TARGETS=request]                    ten minutes for each of our own parsers
#   make gpu-check                                 what to take to a machine with a GPU; needs nvcc

.PHONY: run build build-all test lint format sanitize sanitize-threads accuracy gpu-check fuzz
.PHONY: bench bench-pruning bench-serving bench-reuse bench-refusals bench-sampling quality soak
.PHONY: check-all compare-models bench-python wheel deb check-packages
.DELETE_ON_ERROR:
.NOTPARALLEL:

# A file's name and a question reach the command through the environment, exactly as typed.
DEMO_QUESTION := What vehicle drives past, and what does it say on its side?
ifeq ($(value FILE),)
Q := $(DEMO_QUESTION)
else
Q := What happens?
endif
unexport FILE Q
export MEDIA_FILE := $(value FILE)
export QUESTION := $(value Q)

VENV := .venv/bin
PYTHON_TOOLS := .venv/installed
CXX_FOLDERS := benchmarks examples fuzz include plugins python src tests
CXX_FILES = $$(find $(CXX_FOLDERS) -regex '.*\.\(c\|cpp\|cu\|cuh\|h\)')
DEMO_CLIP := build/clips/truck.mp4
SHORT_CLIP := build/clips/8-seconds.mp4
LONG_CLIP := build/clips/140-seconds.mp4

run: build $(if $(value FILE),,$(DEMO_CLIP))
	@printf '%s: %s\n' "$${MEDIA_FILE:-$(DEMO_CLIP)}" "$$QUESTION" >&2
	@build/bin/stillframe ask -- "$${MEDIA_FILE:-$(DEMO_CLIP)}" "$$QUESTION"

build:
	@scripts/install-packages build
	@cmake --preset release --log-level WARNING -DSTILLFRAME_TESTS=OFF -DSTILLFRAME_PYTHON=OFF \
	  >/dev/null
	@cmake --build --preset release >&2

build-all: $(PYTHON_TOOLS)
	@scripts/install-packages build draw test
	cmake --preset release --log-level WARNING -DSTILLFRAME_TESTS=ON -DSTILLFRAME_PYTHON=ON
	cmake --build --preset release

test: build-all
	ctest --preset release
	$(VENV)/pytest -q

check-all: test lint sanitize sanitize-threads
	$(VENV)/pytest -q -m slow

lint: $(PYTHON_TOOLS)
	@scripts/install-packages build draw test
	clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(VENV)/ruff format --check
	$(VENV)/ruff check
	$(VENV)/mypy
	scripts/tidy $(CXX_FOLDERS)

format: $(PYTHON_TOOLS)
	clang-format-19 -i $(CXX_FILES)
	$(VENV)/ruff format

sanitize: $(PYTHON_TOOLS)
	@scripts/install-packages build draw test
	cmake --preset sanitize --log-level WARNING
	cmake --build --preset sanitize
	ctest --preset sanitize
	STILLFRAME_BIN=build/sanitize/bin $(VENV)/pytest -q -m 'not real_weights' --ignore tests/python

# OpenMP is not instrumented, so the small model of the soak runs on one compute thread.
sanitize-threads: export TSAN_OPTIONS := suppressions=$(CURDIR)/tests/support/thread_sanitizer.supp
sanitize-threads: $(PYTHON_TOOLS)
	@scripts/install-packages build draw test
	cmake --preset sanitize-threads --log-level WARNING
	cmake --build --preset sanitize-threads
	build/sanitize-threads/bin/base_test
	build/sanitize-threads/bin/engine_test
	STILLFRAME_BIN=build/sanitize-threads/bin $(VENV)/python benchmarks/soak.py --no-memory-check

bench: build-all $(if $(value FILE),,$(LONG_CLIP))
	@$(VENV)/python benchmarks/speed.py "$${MEDIA_FILE:-$(LONG_CLIP)}" $(BENCH)

bench-sampling: build $(PYTHON_TOOLS)
	@$(VENV)/python benchmarks/sampling.py

bench-pruning: build $(PYTHON_TOOLS)
	@$(VENV)/python benchmarks/pruning.py

bench-serving: build $(PYTHON_TOOLS) $(if $(value FILE),,$(LONG_CLIP))
	@$(VENV)/python benchmarks/serving.py "$${MEDIA_FILE:-$(LONG_CLIP)}"

soak: build $(PYTHON_TOOLS)
	@$(VENV)/python benchmarks/soak.py

bench-reuse: build-all
	@$(VENV)/python benchmarks/reuse_speed.py $(FILES) --runs 3
	@build/bin/reuse_error $(FILES)

quality: build-all
	@$(VENV)/python benchmarks/reuse_quality.py $(FILES) --plot build/quality.png

compare-models: build $(PYTHON_TOOLS)
	@$(VENV)/python benchmarks/model_quality.py $(FOLDER) --answers build/answers.jsonl

accuracy: build-all $(SHORT_CLIP)
	@$(VENV)/python benchmarks/agreement.py $(or $(FILES),$(SHORT_CLIP))
	@build/bin/quantization_error $(or $(FILES),$(SHORT_CLIP))

wheel: $(PYTHON_TOOLS)
	@scripts/install-packages build
	$(VENV)/pip wheel --no-deps --disable-pip-version-check --wheel-dir build/dist .

deb: build
	@scripts/install-packages deb
	cpack --config build/CPackConfig.cmake

check-packages: wheel deb $(SHORT_CLIP)
	scripts/check-packages $(SHORT_CLIP)

bench-python: build-all $(LONG_CLIP)
	@PYTHONPATH=build/python $(VENV)/python benchmarks/python_overhead.py "$${MEDIA_FILE:-$(LONG_CLIP)}"

gpu-check: build-all
	@command -v nvcc >/dev/null || { echo "The CUDA plugin needs nvcc on the path." >&2; exit 1; }
	mkdir -p build/gpu-check
	cp build/bin/gpu_check build/lib/stillframe/plugins/on-request/cuda.so build/gpu-check/

fuzz:
	@scripts/install-packages build test
	cmake --preset fuzz --log-level WARNING -DSTILLFRAME_TESTS=ON
	cmake --build --preset fuzz
	fuzz/run $(or $(FUZZ_SECONDS),600) $(TARGETS)

bench-refusals: build $(PYTHON_TOOLS)
	@$(VENV)/python benchmarks/refusals.py

$(DEMO_CLIP): scripts/draw-truck
	@scripts/install-packages draw
	@scripts/draw-truck $@

build/clips/%-seconds.mp4: scripts/draw-clip
	@scripts/install-packages draw
	@scripts/draw-clip $* $@

$(PYTHON_TOOLS): scripts/requirements.txt
	@scripts/install-packages draw python test
	python3 -m venv .venv
	$(VENV)/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@
