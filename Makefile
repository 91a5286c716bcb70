PYTHON ?= python3
export CORES ?= all
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test test-all test-fast lint check-tutorial check-install check-conda check-slurm check-kill scale

demo: .venv/installed
	snakemake results/table2.csv results/demo/model --cores $(CORES) --quiet rules

# Each worker has a core to itself; the libraries' own threads would only get in its way.
test-all test-fast: export OMP_NUM_THREADS = 1

test: lint test-all

test-all: .venv/installed
	pytest --numprocesses 2 --dist worksteal --durations 10

# Every test that needs no run of the workflow.
test-fast: .venv/installed
	pytest --numprocesses 2 --dist loadfile -m "not slow"

lint: .venv/installed
	ruff check .
	ruff format --check .
	snakefmt --check Snakefile workflow/Snakefile rules
	mypy

# Slow checks, each in a scratch folder. ARGS goes to Snakemake.
check-tutorial check-install check-conda check-slurm check-kill: check-%: .venv/installed
	bash tests/system/$*.sh $(ARGS)

scale: .venv/installed
	bash tests/system/scale.sh "$(DATA)"

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable ".[test,slurm]"
	touch $@
