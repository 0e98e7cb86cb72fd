"""What the README shows is real, and the commands of the manual work."""

import re
import shlex
import shutil
import subprocess

import pytest
from PIL import Image

import edgebench
from tests.support import boards
from tests.support.lab import make_standin
from tests.support.tools import PROJECT

EXAMPLE = PROJECT / "results/example"
PAGES = [PROJECT / name for name in ("README.md", "CONTRIBUTING.md", "results/README.md")]
PAGES += sorted(PROJECT.glob("docs/*.md"))


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (PROJECT / page).read_text())


def test_the_readme_shows_the_example_as_it_is(lab):
    (shown,) = blocks("README.md", "text")
    assert shown == lab.run("--results", EXAMPLE, "show", "demo").out
    figures = edgebench.open_store(EXAMPLE).run("demo").figures()
    pictures = re.findall(r"!\[(.*?)\]\((docs/plots/(\w+)\.png)\)", PAGES[0].read_text())
    assert pictures
    for words, path, name in pictures:
        with Image.open(PROJECT / path) as image:
            assert words == image.text["Title"] == figures[name].get_label()


def test_the_example_is_the_demo_and_the_default_store_does_not_list_it(lab):
    shutil.copytree(EXAMPLE, lab.results / "example")
    assert lab.run("list", "--json").json == []
    (run,) = lab.run("--results", EXAMPLE, "list", "--json").json
    assert (run["label"], run["board"], run["case_counts"]) == ("demo", "local", {"ok": 3})
    text = "".join(path.read_text() for path in EXAMPLE.rglob("*") if path.is_file())
    assert not re.findall(r"/(?:home|root|tmp|work|Users)\b|\w@\d+\.\d+\.\d+\.\d", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(PROJECT)))
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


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


def test_actionlint_accepts_our_workflow_and_the_recipes(tmp_path):
    actionlint = shutil.which("actionlint") or shutil.which(PROJECT / ".tools/conda/bin/actionlint")
    if not actionlint:
        pytest.skip("needs actionlint")
    workflows = [PROJECT / ".github/workflows/test.yml"]
    for number, recipe in enumerate(blocks("docs/ci.md", "yaml")):
        workflows.append(tmp_path / f"recipe{number}.yml")
        workflows[-1].write_text(recipe)
    result = subprocess.run([actionlint, *workflows], capture_output=True, text=True)
    assert (result.returncode, result.stdout, len(workflows)) == (0, "", 3)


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


def test_the_gate_of_the_ci_recipe_trips_on_a_slower_cfg(lab, nano):
    for name in ("base", "head"):
        engine = make_standin(lab.cwd / name) / "src/engine.c"
        by_cfg = '(system("grep -q size=7 model.cfg") ? "1" : "8")'
        engine.write_text(engine.read_text().replace('getenv("STANDIN_SCALE")', by_cfg))
    cfg = lab.cwd / "head/cfg/yolov3-tiny.cfg"
    cfg.write_text(cfg.read_text().replace("size=3", "size=7"))
    sweep, differs, compare = steps(blocks("docs/ci.md", "yaml")[0])
    lab.run(*sweep)
    lab.run(*differs)
    assert "8.00x slower" in lab.run(*compare, code=1).out


def test_the_nightly_recipe(lab, nano, monkeypatch):
    monkeypatch.chdir(make_standin(lab.cwd / "checkout"))
    monkeypatch.setenv("EDGEBENCH_RESULTS", "~/benchmarks/results")
    for words in steps(blocks("docs/ci.md", "yaml")[1]):
        lab.run(*words)
    assert "CUDNN=" in (lab.home / "benchmarks/site/index.html").read_text()
