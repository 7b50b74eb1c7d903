# Each target does its own set-up, inside this folder.
PYTHON ?= python3
BIN := .venv/bin
KAFKA := .cache/kafka
# gssapi is compiled when it is installed, so its test runs only where Kerberos's headers are.
KERBEROS := $(shell command -v krb5-config >/dev/null && echo ,kerberos)
export PATH := $(PATH):$(CURDIR)/.cache/bin

.PHONY: demo test lint tools compiled

demo: .venv/.installed
	$(BIN)/labelmon demo

# Many tests wait for a service, so there are more workers than cores.
test: .venv/.installed-dev tools $(KAFKA)/.fetched lint compiled
	$(BIN)/pytest -n 3 --dist worksteal $(PYTEST_ARGS)

# Bytecode and kernels are made once here, and not by each process that the tests start.
compiled: .venv/.installed-dev
	$(BIN)/python -m compileall -q monitor
	$(BIN)/python deploy/image/compile.py

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

tools:
	@sh tests/services/tools.sh

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("labelmon needs Python 3.11 or newer: set PYTHON=")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev$(KERBEROS)]'
	@touch $@ .venv/.installed

$(KAFKA)/.fetched: tests/services/pom.xml | tools
	rm -rf $(KAFKA)
	mvn --quiet --batch-mode --file $< dependency:copy-dependencies -DoutputDirectory=$(CURDIR)/$(KAFKA)
	@touch $@
