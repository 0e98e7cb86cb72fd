BIN = .venv/bin
# Without stored bytecode, each Python that a test starts would compile all its modules again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow bench lint setup setup-test setup-slow wheel

demo: setup  ## Sweep this machine, and write a report.
	$(BIN)/edgebench sweep --board local --source distro --model yolov3-tiny --flag OPENMP=1 \
		--engine darknet,opencv,onnxruntime --engine-python $(BIN)/python --label demo
	$(BIN)/edgebench report --out site

test: lint  ## Run every check. The tests wait a good deal, so four at once suit two cores.
	$(BIN)/pytest --numprocesses 4 --dist loadgroup

test-slow: setup-slow  ## Run the tests that take too long for CI.
	$(BIN)/pytest -m slow --numprocesses 2 --dist loadgroup

bench: setup-test  ## Measure edgebench's own costs.
	for benchmark in benchmarks/*.py; do PYTHONPATH=. $(BIN)/python $$benchmark || exit; done

lint: setup-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup:
	@sh scripts/setup.sh

setup-test:
	@sh scripts/setup.sh test

setup-slow:
	@sh scripts/setup.sh slow

wheel: setup-test
	$(BIN)/python -m build
