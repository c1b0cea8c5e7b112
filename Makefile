# Every target sets up .venv by itself, from Python 3.11 or later.
#   make report ARGS="07 --quick"      make test ARGS="-k froc"      make test PYTHON=python3.13
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
COLAB := $(subst .venv,.venv-colab,$(BIN))
INSTALLED := .venv/.installed
# The pinned versions have wheels up to Python 3.14; a later one takes the newest releases.
PINS = $$($(BIN)/python -c "import sys; print('-c constraints.txt' * (sys.version_info < (3, 15)))")

PYTEST := -m pytest -n auto --maxprocesses 4 --dist loadgroup
# Kernels share compiled code and have one thread, and glibc reuses large arrays.
LEAN := PYTHONDONTWRITEBYTECODE= OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456

.PHONY: report site lab test test-slow test-colab lint benchmarks install

report: $(INSTALLED)
	$(BIN)/kit report $(ARGS)

# The website is made from the notebooks that the report has executed, so ARGS are those of the report.
site: $(INSTALLED)-site report
	$(BIN)/python -m website

lab: $(INSTALLED)
	$(BIN)/kit lab $(ARGS)

test: $(INSTALLED)-tools
	$(LEAN) $(BIN)/python $(PYTEST) -m "not slow" $(ARGS)

test-slow: $(INSTALLED)-tools
	$(LEAN) $(BIN)/python $(PYTEST) -m slow $(ARGS)

# On Colab's older libraries: the docstring examples, and the learners' copies with their exercises.
# COLAB_TESTS=tests runs all other tests there too, except those that need Typer's internals or an extra.
COLAB_TESTS ?= tests/notebooks/test_exercises.py tests/lesson/test_lesson.py
test-colab: .venv-colab/.installed
	$(LEAN) $(COLAB)/python $(PYTEST) -m "not browser" kit $(COLAB_TESTS) \
	  --ignore tests/manual --ignore tests/formats/test_interface.py --ignore tests/course/test_nbgrader.py \
	  --ignore tests/notebooks/test_site.py $(ARGS)

lint: $(INSTALLED)-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(INSTALLED)-peers
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m tests.benchmarks $(ARGS)

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || { \
	  $(PYTHON) -c "import sys; sys.exit(0 if sys.version_info >= (3, 11) else 'The kit needs Python 3.11 or later. Name one: make PYTHON=python3.12')" \
	  && $(PYTHON) -m venv .venv; }
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS) -e .
	@touch $@

$(INSTALLED)-tools: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS) -e ".[test,lint,site]"
	@touch $@

$(INSTALLED)-site: $(INSTALLED)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS) -e ".[site]"
	@touch $@

.venv-colab/.installed: pyproject.toml .ci/colab.txt
	$(PYTHON) -m venv .venv-colab
	$(COLAB)/python -m pip install --quiet --disable-pip-version-check -c .ci/colab.txt -e ".[dask]" pypdf pytest pytest-xdist
	@touch $@

# Where a peer cannot be installed, only the benchmarks that need one fail.
$(INSTALLED)-peers: $(INSTALLED)
	-$(BIN)/python -m pip install --quiet --disable-pip-version-check $(PINS) -e ".[bench]" && touch $@
