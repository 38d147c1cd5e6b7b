# `make demo` and `make test` do all their own set-up, under .work/. See docs/install.md.

SHELL := bash
PYTHON ?= python3
DISTRO ?= jazzy
TESTS ?= test

# A sourced ROS is used as it is. Otherwise DISTRO comes from wheels. SOUNDLOC_ENV is the folder of
# the environment: set it to share one between clones.
SOURCED := $(if $(SOUNDLOC_WHEELS),,$(and $(AMENT_PREFIX_PATH),$(ROS_DISTRO)))
NAME := $(if $(SOURCED),sourced-$(ROS_DISTRO),$(or $(SOUNDLOC_WHEELS),$(DISTRO)))
SOUNDLOC_ENV ?= .work/$(NAME)
VENV := $(SOUNDLOC_ENV)/venv
WORKSPACE := .work/$(NAME)/workspace
COLCON_FLAGS ?= --symlink-install

# Stamps are named after their inputs' content, because a new clone's files all look new.
checksum = $(firstword $(shell cat $(1) | cksum))
PYTHON_READY := $(SOUNDLOC_ENV)/python-$(call checksum,setup.py tools/requirements.txt).done
ROS_INPUTS := tools/wheel_ros.sh tools/$(NAME).txt tools/interfaces/*.in tools/interfaces/*/msg/*
ROS_READY := $(if $(SOURCED),,$(SOUNDLOC_ENV)/ros-$(call checksum,$(ROS_INPUTS)).done)

WITH_ROS := source "$(VENV)/bin/activate" $(if $(SOURCED),,&& source "$(SOUNDLOC_ENV)/ros.bash")
WITH_PACKAGE := source "$(WORKSPACE)/setup.bash"

unexport PYTHONDONTWRITEBYTECODE  # or each node compiles NumPy and numba again as it starts

.PHONY: demo test lint pytest test-packages colcon-test build clean
.NOTPARALLEL:

demo: build
	@$(WITH_PACKAGE) && "$(WORKSPACE)/install/lib/soundloc_ros/demo"

test: lint pytest

lint: $(PYTHON_READY)
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy" soundloc_ros

# A sourced ROS brings pytest plug-ins that are written for its own, older pytest.
# DDS discovery is a race that a graph test now and then loses, so what failed runs once more, in plain sight.
pytest: build test-packages
	$(WITH_PACKAGE) && export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 && \
	  { pytest -ra $(TESTS) || pytest -ra --last-failed $(TESTS); }

test-packages:
	@tools/system_packages.sh iproute2 libasound2-plugins libportaudio2 nftables pulseaudio pulseaudio-utils

colcon-test: build test-packages
	$(WITH_PACKAGE) && cd "$(WORKSPACE)" && colcon test --merge-install --base-paths "$(CURDIR)" \
	  --event-handlers console_direct+ && colcon test-result --verbose

build: $(PYTHON_READY) $(ROS_READY)
	@mkdir -p "$(WORKSPACE)"
	@$(WITH_ROS) && cd "$(WORKSPACE)" && colcon build --merge-install $(COLCON_FLAGS) \
	  --base-paths "$(CURDIR)" --cmake-args -Wno-dev
	@printf 'source "%s"\n' "$$(realpath "$(VENV)")/bin/activate" \
	  $(if $(SOURCED),,"$$(realpath "$(SOUNDLOC_ENV)")/ros.bash") \
	  "$(CURDIR)/$(WORKSPACE)/install/local_setup.bash" >"$(WORKSPACE)/setup.bash"

$(VENV)/bin/uv:
	@tools/system_packages.sh cmake g++ python3-dev python3-venv
	$(PYTHON) -m venv $(if $(SOURCED),--system-site-packages) "$(VENV)"
	"$(VENV)/bin/pip" install --quiet uv

# A distribution's compiled messages need the NumPy that they were built with, and numba fails beside its coverage.
NUMPY_MAJOR = $(shell $(PYTHON) -c 'import numpy; print(numpy.__version__.split(".")[0])')
$(PYTHON_READY): | $(VENV)/bin/uv
	"$(VENV)/bin/uv" pip install --quiet --python "$(VENV)" -r setup.py --extra all --extra test \
	  $(if $(SOURCED),"numpy==$(NUMPY_MAJOR).*" "coverage>=7.6.1",-r tools/requirements.txt)
	@touch "$@"

$(ROS_READY): | $(PYTHON_READY)
	tools/wheel_ros.sh $(NAME) "$(SOUNDLOC_ENV)"
	@touch "$@"

clean:
	rm -rf .work
