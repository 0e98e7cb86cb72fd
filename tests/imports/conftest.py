import pytest

from tests.imports import samples


@pytest.fixture
def save(lab):
    def write(content, name="log.txt"):
        content = samples.text(content) if isinstance(content, list) else content
        (lab.cwd / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def run_of(lab, save):
    def imported(content, *options, code=0):
        return lab.run("import", save(content), "--json", *options, code=code).json

    return imported


@pytest.fixture
def case_of(run_of):
    def imported(content, *options, code=0):
        (case,) = run_of(content, *options, code=code)["cases"]
        return case

    return imported


@pytest.fixture
def refusal(lab, save):
    def refused(content, *options):
        message = lab.refused("import", save(content), *options)
        assert not lab.results.exists()
        return message

    return refused
