PYTHON ?= python3
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
ROS := PATH="$(BIN):$$PATH" AMENT_PREFIX_PATH="$(VENV)" CMAKE_PREFIX_PATH="$(VENV)"
# The release that the tests run on. Where pip offers a CPU build of it, that spares gigabytes of CUDA.
TORCH ?= torch==2.13.0

.PHONY: setup demo test lint bench colcon-test

setup: .venv/.messages

demo: setup
	"$(BIN)/lbnmpc" demo

test: lint
	"$(BIN)/pytest"

lint: setup
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

bench: setup
	PYTHONPATH="$(CURDIR)/test/support:$$PYTHONPATH" "$(BIN)/python" bench/$(or $(BENCH),step).py $(ARGS)

colcon-test: setup
	$(ROS) colcon build --cmake-args -DBUILD_TESTING=OFF
	$(ROS) colcon test --executor sequential
	$(ROS) colcon test-result --verbose

.venv/.packages: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet "$(TORCH)" --editable ".[learn,cluster,rig,ros,dev]"
	touch $@

# The messages go into the environment itself, so that there is nothing to source.
.venv/.messages: .venv/.packages $(wildcard src/lbnmpc_msgs/*.* src/lbnmpc_msgs/*/*)
	rm -rf .venv/build
	$(ROS) cmake -S src/lbnmpc_msgs -B .venv/build --log-level=ERROR -Wno-dev \
		-DCMAKE_INSTALL_PREFIX="$(VENV)" -DPython3_EXECUTABLE="$(BIN)/python" -DBUILD_TESTING=OFF
	$(ROS) cmake --build .venv/build --parallel 2 --target install > .venv/build/log
	touch $@
