# A thin front for CMake.
#
#   make           build the program, at build/lehmer
#   make run       build it, and test a known prime: on the GPU if there is one, else on the CPU
#   make test      build and run the tests
#   make install   build it, and install it under PREFIX
#   make deb       build it, and make a Debian package in build
#   make clean     delete the build
#
# Missing packages and tools are installed first. docs/internals/development.md lists the options for CMAKE_FLAGS.

BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
P ?= 86243
PREFIX ?= /usr/local

export CMAKE_GENERATOR ?= Ninja
# Where .ci/configure installs CMake if the system's is too old.
export PATH := $(abspath $(BUILD))/toolchain/cmake/bin:$(PATH)

.PHONY: all configure run test install deb clean
.NOTPARALLEL:

all: configure
	cmake --build $(BUILD) --parallel $(JOBS) --target lehmer

configure:
	.ci/configure $(BUILD) $(CMAKE_FLAGS)

run: all
	@rm -rf $(BUILD)/run && mkdir $(BUILD)/run
	$(BUILD)/lehmer $(P) --dir $(BUILD)/run

test: configure
	cmake --build $(BUILD) --parallel $(JOBS)
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

install: all
	cmake --install $(BUILD) --prefix "$(PREFIX)" --strip

deb: all
	@.ci/install-packages deb
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

clean:
	rm -rf $(BUILD)
