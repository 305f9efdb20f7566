# Each target installs what it lacks, from PyPI and through apt. Where apt cannot be used, or with
# PACKAGES=conda-forge, the compiler and the libraries go into an environment in .conda instead.
#
#   make run [FILE=clip.mp4] [Q="What happens?"]   answer a question
#   make build                                     build/bin/stillframe
#   make test-quick                                a few tests of every layer, for each edit
#   make test                                      all tests but the few that are marked slow
#   make lint, make format                         check the code's style, or fix its layout
#   make sanitize, make sanitize-threads           tests under ASan and UBSan, or under TSan
#   make check-all                                 every check, with those that are too slow for CI
#   make fuzz [TARGETS=request]                    ten minutes for each of our own parsers
#   make bench [BENCH="..."] [FILE=clip.mp4]       a benchmark; BENCH=--help lists them
#   make wheel, make deb                           packages, in build/dist
#   make check-packages                            install each package, and ask it a question
#   make test-arm, make check-arm                  Arm's kernels under qemu; or a whole model too
#   make check-conda-forge, make check-debian-13   `make test` with those libraries
#   make plugins [GGML=folder]                     the devices that ggml has: vulkan and others
#   make test-ggml                                 those, through a Vulkan driver in software
#   make gpu-report [DEVICE=vulkan]                check and time a GPU, for a bug report
#   make gpu-check                                 what to take to a machine with a GPU; needs nvcc

.PHONY: run build build-all test-quick test lint format check-all build-no-unity
.PHONY: sanitize sanitize-threads fuzz bench wheel deb check-packages gpu-check
.PHONY: plugins build-ggml test-ggml gpu-report
.PHONY: arm-root test-arm check-arm check-conda-forge check-debian-13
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

# Without cached bytecode, each process that imports torch or Ray would compile it again.
unexport PYTHONDONTWRITEBYTECODE

PACKAGES := $(shell scripts/package-source)
export STILLFRAME_PACKAGES := $(PACKAGES)
ifeq ($(PACKAGES),conda-forge)
export PATH := $(CURDIR)/.conda/bin:$(PATH)
export CMAKE_PREFIX_PATH := $(CURDIR)/.conda
# The system's libstdc++ may be older than the compiler's.
export STILLFRAME_LIBRARY_FOLDER := $(CURDIR)/.conda/lib
export PKG_CONFIG_PATH := $(CURDIR)/.conda/lib/pkgconfig:$(CURDIR)/.conda/share/pkgconfig
endif

VENV := .venv/bin
CORES := $(shell nproc 2>/dev/null || sysctl -n hw.ncpu)
CTEST := ctest --parallel $(CORES)
# A file's tests stay in one worker, since they share servers and models. Files run in their own
# order, because xdist's would leave those with a few long tests until last.
PYTEST = $(VENV)/pytest -q -n $(WORKERS) --maxprocesses 8 --dist loadfile --no-loadscope-reorder
# The extra worker uses the core of a test that is waiting for a timeout.
WORKERS = $$(($(CORES) + 1))
PYTHON_TOOLS := .venv/installed
CXX_FOLDERS := benchmarks examples fuzz include plugins python src tests
CXX_FILES = $$(find $(CXX_FOLDERS) -regex '.*\.\(c\|cpp\|cu\|cuh\|h\)')
DEMO_CLIP := build/clips/truck.mp4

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

test-quick: WORKERS = $(CORES)
test-quick: build-all
	$(CTEST) --preset quick
	$(PYTEST) -m quick

test: build-all
	$(CTEST) --preset release
	$(PYTEST)

check-all: test lint build-no-unity sanitize sanitize-threads
check-all: test-ggml check-arm check-conda-forge check-debian-13 check-packages
	$(PYTEST) -m slow

build-no-unity: $(PYTHON_TOOLS)
	@scripts/install-packages build test
	cmake --preset no-unity --log-level WARNING
	cmake --build --preset no-unity

lint: $(PYTHON_TOOLS) build-ggml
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
	$(CTEST) --preset sanitize
	STILLFRAME_BIN=build/sanitize/bin $(PYTEST) -m 'not (real_weights or arm or wheel or ggml)' --ignore tests/python

# oneTBB is not instrumented, so the small model of the soak runs on one compute thread.
sanitize-threads: export TSAN_OPTIONS := suppressions=$(CURDIR)/tests/support/thread_sanitizer.supp
sanitize-threads: $(PYTHON_TOOLS)
	@scripts/install-packages build draw test
	cmake --preset sanitize-threads --log-level WARNING
	cmake --build --preset sanitize-threads
	build/sanitize-threads/bin/base_test
	build/sanitize-threads/bin/engine_test
	STILLFRAME_BIN=build/sanitize-threads/bin $(VENV)/python -m benchmarks soak --no-memory-check

bench: build-all
	@$(VENV)/python -m benchmarks $(BENCH)

wheel:
	@grep -qsx VERSION_CODENAME=bookworm /etc/os-release || { echo "This needs Debian 12. Elsewhere:" \
	  "docker build --target wheel --output build/dist ." >&2; exit 1; }
	@$(MAKE) --no-print-directory build/wheel/venv/installed
	@scripts/install-packages build wheel
	packaging/wheel/build

deb: build
	@scripts/install-packages deb
	cpack --config build/CPackConfig.cmake

check-packages: wheel deb build-all $(DEMO_CLIP)
	$(PYTEST) -m wheel
	@scripts/install-packages roots
	scripts/check-packages $(DEMO_CLIP)

check-conda-forge:
	scripts/test-elsewhere conda-forge

check-debian-13:
	@scripts/install-packages roots
	scripts/test-elsewhere trixie

test-arm: arm-root
	cmake --build --preset arm --target platform_test
	scripts/on-each-arm-level build/arm/bin/platform_test

check-arm: test-arm $(PYTHON_TOOLS)
	cmake --build --preset arm --target stillframe
	$(PYTEST) -m arm

arm-root:
	@scripts/install-packages build arm
	@test build/arm-root/unpacked -nt scripts/packages.txt || scripts/make-arm-root build/arm-root
	cmake --preset arm --log-level WARNING

plugins: build build-ggml
	@cmake --install build/ggml-plugins --prefix build >&2

build-ggml:
	@scripts/install-packages build ggml
	@$(if $(GGML),:,scripts/install-conda-packages scripts/ggml-packages.txt build/ggml --no-deps)
	@cmake -S plugins/ggml -B build/ggml-plugins -G Ninja --fresh --log-level WARNING \
	  -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
	  -DCMAKE_PREFIX_PATH="$(abspath $(or $(GGML),build/ggml))" >/dev/null
	@cmake --build build/ggml-plugins >&2

# lavapipe uses every core itself, so an extra worker would only slow each test.
test-ggml: WORKERS = $(CORES)
test-ggml: build-all build-ggml
	@scripts/install-packages software-gpu
	$(PYTEST) --dist load -m ggml

gpu-report: build-all plugins
	@$(VENV)/python -m benchmarks gpu-report $(DEVICE)

gpu-check: build-all
	@command -v nvcc >/dev/null || { echo "The CUDA plugin needs nvcc on the path." >&2; exit 1; }
	mkdir -p build/gpu-check
	cp build/bin/gpu_check build/lib/stillframe/plugins/on-request/cuda.so build/gpu-check/

fuzz:
	@scripts/install-packages build test
	cmake --preset fuzz --log-level WARNING -DSTILLFRAME_TESTS=ON
	cmake --build --preset fuzz
	fuzz/run $(or $(FUZZ_SECONDS),600) $(TARGETS)

$(DEMO_CLIP): scripts/draw-truck
	@scripts/install-packages draw
	@scripts/draw-truck $@

$(PYTHON_TOOLS): scripts/requirements.txt
	@scripts/install-packages draw python test
	python3 -m venv .venv
	$(VENV)/pip install --quiet --disable-pip-version-check --no-compile -r $<
	touch $@

build/wheel/venv/installed: packaging/wheel/requirements.txt
	@scripts/install-packages python
	python3 -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@
