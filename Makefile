PYTHON ?= python$(file < .python-version)
BIN := .venv/bin

.PHONY: install demo test lint bench results endurance

install: .venv/.installed

.venv/.installed: setup.cfg constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test,bench]'
	touch $@

demo: install
	$(BIN)/rad train out=runs/demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# TRAIN=PACK [TEST=PACK] gives the tables on real logs in place of the synthetic ones.
results: install
	$(BIN)/python -m benchmarks.driving $(if $(TRAIN),--train "$(TRAIN)") $(if $(TEST),--test "$(TEST)")

endurance: install
	$(BIN)/python -m benchmarks.endurance

# LOGS=folder adds the rows that need real logs, and SAMPLES=folder one for each format in it.
bench: demo
	$(BIN)/python -m benchmarks --run runs/demo $(if $(LOGS),--logs "$(LOGS)") \
		$(if $(SAMPLES),--samples "$(SAMPLES)")
