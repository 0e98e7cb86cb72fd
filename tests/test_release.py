"""These tests run the release of format 1, and check that today's version keeps its promises."""

import json
import re

import pytest
from pytest import approx

from tests.support import tools
from tests.support.gate import Gate
from tests.support.release import FORMAT_1_COMMIT, Release

SAMPLES = tools.PROJECT / "tests/data/format1"
RUNS = ("run", "precise", "soak", "pipeline", "imported")
# The release could not compare the demo among the imported logs, so that case is left out.
COMPARED = ("run", "precise", "soak", "pipeline", "imported:name=layers", "imported:name=ticks")
TWO_CASES = [
    "compare",
    *(f"{SAMPLES}/run:CUDNN={n},status=ok,patch=none" for n in (0, 1)),
    "--json",
]
COMMANDS = [
    *(["show", f"{SAMPLES / name}", "--json"] for name in RUNS),
    *(["compare", f"{SAMPLES / name}", f"{SAMPLES / name}", "--json"] for name in COMPARED),
    TWO_CASES,
]
# The release tested the cases of one run as unrelated samples. Paired rounds correct these values,
# and no others: every latency and ratio of the samples stays as it was.
CORRECTED = {" ".join(TWO_CASES): r"\.cases\[0\]\.interval\[[01]\] was "}
# These hold sentences for people, which may be reworded.
PROSE_KEYS = {"message", "summary", "remedy", "cause", "reason"}
RUN_EACH = """
import json, sys
from click.testing import CliRunner
from edgebench.cli import main
print(json.dumps([CliRunner().invoke(main, args).stdout for args in json.loads(sys.argv[1])]))
"""
LIST_OPTIONS = """
import json
from edgebench.cli import main
def options(command, path):
    yield from (f"{path} {word}" for p in command.params for word in p.opts + p.secondary_opts
                if word.startswith("-"))
    for name, each in getattr(command, "commands", {}).items():
        yield from options(each, f"{path} {name}")
print(json.dumps(list(options(main, "edgebench"))))
"""

pytestmark = pytest.mark.xdist_group("release")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    release = Release(FORMAT_1_COMMIT, tmp_path_factory.mktemp("release"))
    where = release.python("-c", "import edgebench; print(edgebench.__file__)")
    assert where.startswith(str(release.folder))
    return release


def differences(old, new, path=""):
    """Yield each place where `new` lacks or changes a value of `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{path}.{key} is gone"
            elif not (key in PROSE_KEYS and isinstance(value, str) and new[key]):
                yield from differences(value, new[key], f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif new != (approx(old, rel=1e-9) if isinstance(old, float) else old):
        yield f"{path} was {old!r:.200} and is {new!r:.200}"


def test_stored_runs_give_the_json_that_the_release_gave(lab, release):
    printed = json.loads(release.python("-c", RUN_EACH, json.dumps(COMMANDS)))
    changes = {
        " ".join(args): list(differences(json.loads(old), lab.run(*args).json))
        for args, old in zip(COMMANDS, printed, strict=True)
    }
    for command, corrected in CORRECTED.items():
        changes[command] = [each for each in changes[command] if not re.match(corrected, each)]
    assert {command: each for command, each in changes.items() if each} == {}


def test_every_option_of_the_release_still_exists(release, capsys):
    exec(LIST_OPTIONS, {})
    today = set(json.loads(capsys.readouterr().out))
    released = set(json.loads(release.python("-c", LIST_OPTIONS)))
    assert "edgebench board add --trust" in released
    assert released - today == set()


def test_a_partial_run_of_the_release_resumes(lab, release, server, standin, tmp_path):
    lab.add_board("pi", server, sources=[str(standin)])
    gate = Gate(tmp_path / "gate")
    release.run("sweep", "--board", "pi", "--detach", *gate.options)
    gate.waiting()
    partial = json.loads(release.run("cancel", "held", "--json"))
    assert partial["status"] == "partial"

    gate.open()
    resumed = lab.run("resume", "held", "--json").json
    (case,) = resumed["cases"]
    assert (resumed["id"], resumed["status"]) == (partial["id"], "complete")
    assert (case["status"], len(case["launches"])) == ("ok", 3)
    assert all(layer["ms"] for layer in case["layers"])
