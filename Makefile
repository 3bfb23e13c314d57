PYTHON ?= python3
BIN := .venv/bin
# A sourced ROS 2 is used as it is; with none, rclpy comes from wheels.
ROS := $(or $(ROS_DISTRO),wheels)
INSTALLED := .venv/installed-$(ROS)

.PHONY: setup demo lint test test-slow test-distros benchmark

setup: $(INSTALLED)
	$(BIN)/pose3d fetch

$(INSTALLED): requirements.txt requirements-dev.txt setup.py scripts/install.sh
	PYTHON=$(PYTHON) scripts/install.sh
	touch $@

demo: setup
	$(BIN)/python -m pose3d_ros.nodes.demo -o demo.mp4

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: setup lint
	$(BIN)/python -m pytest --numprocesses 2 --ignore test/nodes
	$(BIN)/python -m pytest test/nodes  # alone, since the learner only gets idle time

test-slow: setup
	$(BIN)/python -m pytest -m slow

test-distros: setup
	scripts/test_distros.sh

benchmark: setup
	$(BIN)/python benchmarks/speed.py
