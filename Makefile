PYTHON ?= python$(file < .python-version)
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin
ROS := PATH="$(BIN):$$PATH" AMENT_PREFIX_PATH="$(VENV)" CMAKE_PREFIX_PATH="$(VENV)"

# The packages install beside the browser, and the solver compiles beside the messages.
MAKEFLAGS += --jobs=2

.PHONY: setup demo test test-all lint solver browser bench colcon-test

setup: .venv/.messages solver

demo: setup
	"$(BIN)/lbnmpc" demo

test: CHOICE := -m "not slow"
test test-all: lint browser
	"$(BIN)/pytest" --numprocesses 2 --dist loadgroup $(CHOICE) $(ARGS)

lint: setup
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

solver: .venv/.packages
	"$(BIN)/python" -c "import lbnmpc; lbnmpc.Controller(lbnmpc.Model(lbnmpc.plants.cartpole))"

# The tests of the reports open them in Chromium.
browser:
	@if command -v chromium > /dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get > /dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium; \
	else echo "The tests of the reports need Chromium: run 'sudo apt-get install chromium'." >&2; fi

bench: setup
	PYTHONPATH="$(CURDIR)/test/support:$$PYTHONPATH" "$(BIN)/python" bench/$(or $(BENCH),step).py $(ARGS)

colcon-test: setup browser
	$(ROS) colcon build --cmake-args -DBUILD_TESTING=OFF
	$(ROS) colcon test --executor sequential --return-code-on-test-failure --pytest-args $(ARGS)
	$(ROS) colcon test-result --verbose

.venv/.packages: pyproject.toml
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet uv
	"$(BIN)/uv" pip install --quiet --python "$(BIN)/python" --editable ".[learn,cluster,rig,ros,dev]"
	touch $@

.venv/.messages: .venv/.packages $(wildcard src/lbnmpc_msgs/*.* src/lbnmpc_msgs/*/*)
	env -u ROS_DISTRO "$(BIN)/lbnmpc" install-ros
	touch $@
