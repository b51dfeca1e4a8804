# docs/development.md describes each target.

PYTHON ?= python3
SEED ?= 0
SHARED ?= ../shared
PEDFE ?= $(SHARED)/pedfe
LONDON ?= $(SHARED)/london
WORK ?= results/cache
# The notebooks are tested on the corpus's first so many people.
TEST_PEOPLE ?= 10

# environment.yml sets BROW_CONDA, so that no other conda environment is ever installed into.
ifneq ($(and $(CONDA_PREFIX),$(or $(BROW_CONDA),$(filter brow,$(CONDA_DEFAULT_ENV)))),)
ENV := $(CONDA_PREFIX)
else
ENV := .venv
endif
PY := $(ENV)/bin/python
READY := $(ENV)/.brow-ready

export JUPYTER_PREFER_ENV_PATH := 1
# The work is shared out among processes. On busy cores, threads within each make it many times slower.
export OMP_NUM_THREADS := 1

.PHONY: setup reproduce test test-all lint lint-js unit-tests slow-tests notebook-tests lab notebooks tracks segments mean-face appearance eyes limits signatures repeatability reliability two-sources event-scores detector trackers readings learning comparisons docs model raters invariance bench bench-review bench-corrections

setup: $(READY)

$(READY): pyproject.toml requirements.txt
	test -x $(PY) || $(PYTHON) -m venv $(ENV)
	$(PY) -m pip install --quiet --constraint requirements.txt --editable '.[notebooks,docs,test]'
	touch $@

reproduce: setup
	$(PY) scripts/reproduce.py --seed $(SEED) $(if $(MANIFEST),--manifest "$(MANIFEST)") $(if $(SET),--set $(SET))

test: lint
	$(MAKE) -j 2 unit-tests notebook-tests

test-all: test docs slow-tests

lint: setup
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	$(ENV)/bin/lint-imports --no-logo

lint-js: node_modules/.package-lock.json
	npx eslint brow_lib scripts

node_modules/.package-lock.json: package-lock.json
	npm ci --silent

unit-tests: setup
	$(PY) -m pytest -q -n 2 -m "not slow and not after_notebooks"

slow-tests: setup
	$(PY) -m pytest -q -n 2 --dist loadfile -m slow

notebook-tests: setup
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	export BROW_RESULTS="$$scratch" BROW_PEOPLE=$(TEST_PEOPLE) && \
	$(PY) -m pytest -q -x --nbval-lax --nbval-current-env notebooks tests/notebooks/test_guards.py

docs: setup
	$(PY) -m mkdocs build --strict

lab: setup
	$(PY) -m jupyterlab --FileContentsManager.preferred_dir=notebooks .

notebooks: setup
	$(PY) scripts/reproduce.py --publish
	$(PY) scripts/write_report.py

tracks: setup
	$(PY) scripts/track_pedfe.py "$(PEDFE)"

segments: setup
	$(PY) scripts/find_segments.py
	$(PY) scripts/draw_event.py

mean-face: setup
	$(PY) scripts/learn_mean_face.py "$(LONDON)"

appearance: setup
	$(PY) -m pip install --quiet --constraint requirements.txt --editable '.[train]'
	$(PY) scripts/train_appearance.py "$(SHARED)" "$(WORK)"

eyes: setup
	$(PY) -m pip install --quiet --constraint requirements.txt --editable '.[train]'
	$(PY) scripts/train_eyes.py "$(SHARED)" "$(WORK)"

limits: setup
	$(PY) scripts/measure_limits.py "$(SHARED)" "$(WORK)"

signatures: setup
	$(PY) scripts/measure_signatures.py "$(SHARED)" "$(WORK)"

repeatability: setup
	$(PY) scripts/measure_repeatability.py "$(SHARED)" "$(WORK)"

reliability: setup
	$(PY) scripts/measure_reliability.py "$(PEDFE)"

two-sources: setup
	$(PY) scripts/measure_two_sources.py "$(SHARED)/buhmap"

event-scores: setup
	$(PY) scripts/measure_events.py "$(SHARED)" "$(WORK)"

detector: setup
	$(PY) scripts/train_detector.py "$(LONDON)"

bench-corrections: setup
	$(PY) benchmarks/corrections.py

bench-review: setup
	$(PY) benchmarks/review.py

bench: setup .venv-peers/.brow-ready
	$(PY) benchmarks/run.py .venv-peers/bin/python $(if $(CLIP),--clip "$(CLIP)",$(addprefix --talk ,$(wildcard $(SHARED)/natural/clips))) \
		 $(if $(ONLY),--only $(ONLY)) \
		$(addprefix --landmarker ,$(wildcard $(SHARED)/peers/face_landmarker.task))

.venv-peers/.brow-ready: benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/requirements.txt
	touch $@

model: setup
	$(PY) scripts/train_model.py

raters: setup
	$(PY) scripts/summarise_raters.py "$(PEDFE)"

invariance: setup
	$(PY) scripts/measure_invariance.py "$(PEDFE)"
	$(PY) scripts/measure_elsewhere.py "$(SHARED)"

trackers: setup
	$(PY) scripts/measure_trackers.py "$(LONDON)"

readings: setup
	$(PY) scripts/measure_readings.py "$(PEDFE)" "$(WORK)"

learning: setup
	$(PY) scripts/measure_learning.py "$(SHARED)"

comparisons: setup
	$(PY) scripts/measure_comparisons.py
