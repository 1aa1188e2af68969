PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint docs install

demo: .venv/.models
	$(BIN)/tomphi demo --out out/demo

test: .venv/.dev
	$(BIN)/python -m tomphi.compile
	$(BIN)/python -m pytest --numprocesses auto --dist loadgroup $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

docs: .venv/.dev
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs . out/site
	cp out/site/README.html out/site/index.html

install: .venv/.dev

$(BIN)/python:
	$(PYTHON) -m venv .venv

# A stamp for each extra that is installed.
.venv/.models .venv/.dev: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable '.[$*]'
	touch $@
