# Needs Python 3.11 to 3.14. docs/building.md gives the same steps as plain commands.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
OUT ?= _build/preview

# A directory of public data beside the checkout saves downloading it.
ifneq ($(wildcard ../shared/data/.),)
export INTERTEMPORAL_DATA ?= $(abspath ../shared/data)
endif

.PHONY: book test test-book page lint clean

book: $(READY)
	$(BIN)/jupyter-book build . --warningiserror --keep-going

test: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadfile

# Open every page of the built book in Chromium.
test-book: book
	$(BIN)/python -m pytest -m built_book

# Build selected pages and take screenshots: make page PAGE=03-noisy-signal
page: $(READY)
	$(BIN)/python book/_ext/preview.py $(PAGE) --out $(OUT)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy lib book/_ext
	$(BIN)/lint-imports

clean:
	rm -rf _build

$(READY): $(wildcard requirements.txt pyproject.toml)
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --compile -r requirements.txt -e .
	$(BIN)/python -m compileall -q lib
	touch $@
