"""What the README shows is real, and the commands of the manual work."""

import re
import shlex

import pytest

from tests.support import boards
from tests.support.lab import make_standin
from tests.support.tools import PROJECT

EXAMPLE = PROJECT / "results/example"
PAGES = [PROJECT / "README.md", PROJECT / "results/README.md", *sorted(PROJECT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (PROJECT / page).read_text())


@pytest.fixture
def nano(lab, new_board):
    board = new_board(boards.nano)
    lab.write(lab.config, lab.config.read_text().replace("[boards.b]", "[boards.nano]"))
    return board


def test_the_walk_through(lab, nano):
    make_standin(lab.home / "darknet")
    said = {}
    for line in "".join(blocks("docs/walkthrough.md", "sh")).splitlines():
        _, *words = shlex.split(line, comments=True)
        if words[:2] == ["board", "trust"]:
            boards.flash(nano, "4.4")
            nano.server.reflash()
        if words[:2] != ["board", "add"]:  # its address is nobody's
            said[" ".join(words)] = lab.run(*words).out
    assert re.search(r"What differs\n.*\n +JetPack +4\.3 +4\.4", said["compare jp43 jp44"])
    made = ("upgrade.html", "plots/ratios.png", "plots/history.png", "site/index.html")
    assert all((lab.cwd / name).is_file() for name in made)


def steps(workflow):
    """The words of each `run:` that is an edgebench command."""
    commands = re.findall(r"run: (?:>\s+)?edgebench (.*(?:\n {10}.*)*)", workflow)
    return [shlex.split(each.partition(">>")[0]) for each in commands]


def test_the_gate_of_the_ci_recipe(lab, nano):
    _, head = (make_standin(lab.cwd / name) for name in ("base", "head"))
    sweep, differs, compare = steps(blocks("docs/ci.md", "yaml")[0])
    lab.run(*sweep)
    lab.run(*differs, code=2)
    engine = head / "src/engine.c"
    engine.write_text(engine.read_text().replace('getenv("STANDIN_SCALE")', '"2"'))
    lab.run(*sweep)
    lab.run(*differs)
    assert "2.00x slower" in lab.run(*compare, code=1).out
    assert (lab.cwd / "comparison.html").is_file()


def test_the_nightly_recipe(lab, nano, monkeypatch):
    monkeypatch.chdir(make_standin(lab.cwd / "checkout"))
    monkeypatch.setenv("EDGEBENCH_RESULTS", "~/benchmarks/results")
    for words in steps(blocks("docs/ci.md", "yaml")[1]):
        lab.run(*words)
    assert "CUDNN=" in (lab.home / "benchmarks/site/index.html").read_text()
