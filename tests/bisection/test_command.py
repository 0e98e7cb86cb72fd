"""The stand-in's clock is simulated, so every ratio here is exact."""

import shlex
import signal

import pytest

import edgebench
from tests.support.history import Repository

ENGINE = "src/engine.c"
SLOWER = ENGINE, "{12, 1, 6,", "{12, 1, 25.5,"  # Layer 2 doubles the pass of 19.5 ms.
SHORT = "--launches", "3", "--passes", "2", "--flag", "OPENMP=0"


@pytest.fixture
def repository(standin):
    repository = Repository(standin)
    repository.commit("Start")
    repository.git("tag", "v1")
    return repository


def words(repository, *more, board="local"):
    ends = "--good", "v1", "--bad", "HEAD"
    return "bisect", "--board", board, "--source", repository.folder, *ends, *SHORT, *more


def twelve_commits(repository):
    """The commit in the middle does not build. Return it and the planted one."""
    commits = []
    for number in range(1, 13):
        change = {
            6: (ENGINE, "int gpu_index = -1;", "int gpu_index = ;"),
            7: (ENGINE, "int gpu_index = ;", "int gpu_index = -1; /* mended */"),
            9: SLOWER,
            11: (ENGINE,),
        }.get(number, ("README.md",))
        commits.append(repository.commit(f"Change {number}", *change))
    return commits[5], commits[8]


@pytest.mark.parametrize("board", [pytest.param("local", marks=pytest.mark.slow), "pi"])
def test_it_names_the_planted_commit_among_twelve(lab, repository, request, board):
    if board == "pi":
        lab.add_board("pi", request.getfixturevalue("server"))
    broken, planted = twelve_commits(repository)
    (repository.folder / ENGINE).write_text("not committed")
    before = repository.snapshot()
    done = lab.run(*words(repository, "--json", board=board))
    result = done.json
    assert (result["first_bad"], result["subject"]) == (planted, "Change 9")
    assert result["ratio"] == pytest.approx(2, rel=0.01)
    assert [layer["index"] for layer in result["layers"]] == [2]
    steps = result["steps"]
    assert [s["commit"] for s in steps if s["verdict"] == "skipped"] == [broken]
    assert {s["against"] for s in steps[:-1]} == {repository.git("rev-parse", "v1")}
    assert steps[-1]["against"] == repository.git("rev-parse", f"{planted}^")
    assert "Step 2: " in done.err
    assert repository.snapshot() == before
    # The steps are kept apart, but they can be shown. The last one needed no new build.
    assert lab.run("list", "--json").json == []
    assert "no run" in lab.refused("show", "latest")
    cases = lab.run("show", steps[-1]["run"], "--json").json["cases"]
    assert [case["build"]["cached"] for case in cases] == [True, True]
    assert str(lab.home) not in lab.stored_text()


@pytest.mark.slow
def test_a_layer_is_followed_although_the_pass_is_the_same(lab, repository):
    repository.commit("Tidy", ENGINE)
    planted = repository.commit("Move work", ENGINE, "{12, 1, 6,", "{11, 2, 6,")
    repository.commit("Tidy again", ENGINE)
    same = lab.run(*words(repository), code=1).out
    assert "Nothing was bisected, because" in same
    assert "is not slower than" in same
    assert f"made layer 1 slower: {planted[:8]} Move work" in (
        lab.run(*words(repository, "--layer", "1")).out
    )
    assert "add --faster" in lab.run(*words(repository, "--layer", "0"), code=1).out
    faster = lab.run(*words(repository, "--layer", "0", "--faster", "--json")).json
    assert (faster["first_bad"], faster["ratio"]) == (planted, pytest.approx(11 / 12, rel=0.01))
    assert "has no layer 9" in lab.refused(*words(repository, "--layer", "9"))


@pytest.mark.slow
def test_the_api_finds_a_wrong_output(lab, repository):
    repository.commit("Be slow", *SLOWER)
    planted = repository.commit("Be wrong", ENGINE, 'getenv("STANDIN_WRONG_LAYER")', '"2"')
    repository.commit("Tidy", ENGINE)
    result = edgebench.open_store().bisect(
        "local", source=repository.folder, good="v1", bad="main", wrong_output=True
    )
    assert result.first_bad == planted
    assert "differs first in layer 2" in str(result)
    assert result.comparison.regressed
    assert len(edgebench.open_store(result.path).runs()) == len(result.steps)


@pytest.mark.slow
def test_skips_that_hide_the_answer_give_a_range(lab, repository):
    repository.commit("Tidy", ENGINE)
    hidden = [
        repository.commit("Crash", ENGINE, 'fault("crash")', "1 /* crash */"),
        repository.commit("Be slow", *SLOWER),
    ]
    assert lab.run(*words(repository, "--json"), code=3).json["status"] == "end-failed"
    hidden.append(repository.commit("Mend", ENGINE, "1 /* crash */", "0"))
    result = lab.run(*words(repository, "--json"), code=1).json
    assert (result["first_bad"], result["candidates"]) == (None, hidden)


@pytest.mark.slow
def test_the_same_command_continues_after_ctrl_c(lab, repository):
    _, planted = twelve_commits(repository)
    process = lab.start(*words(repository))
    for line in process.stderr:
        if line.startswith("Step 2:") and " is skipped" in line:
            break
    process.send_signal(signal.SIGINT)
    assert "run the same command again" in process.communicate()[1]
    (folder,) = (lab.results / "bisections").iterdir()
    stored = {path.name for path in folder.iterdir()}
    done = lab.run(*words(repository, "--json"))
    assert "Continuing the bisection" in done.err
    assert done.json["first_bad"] == planted
    assert stored < {step["run"] for step in done.json["steps"]}


def test_ends_with_the_same_code_are_not_measured(lab, repository):
    repository.commit("Write", "README.md")
    result = lab.run(*words(repository, "--json"), code=1).json
    assert (result["first_bad"], result["status"]) == (None, "ends-same")
    assert "same code" in result["summary"]
    assert list((lab.results / "bisections").iterdir()) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--good HEAD", "the same commit"),
        ("--good HEAD --bad v1", "Swap them"),
        ("--good side", "is not an ancestor"),
        ("--good v9", "has no revision 'v9'"),
        ("--good=--all", "has no revision"),
        ("--source distro", "no git repository"),
        ("--source board:darknet", "no git repository"),
        ("--source .", "git cannot open"),
        ("--flag GPU=0,1", "GPU has several values"),
        ("--size 32,64", "--size has several values"),
        ("--wrong-output --layer 0", "Give one of them"),
    ],
)
def test_bad_input_is_refused_before_anything_is_stored(lab, repository, options, message):
    repository.git("checkout", "-qb", "side")
    repository.commit("Aside")
    repository.git("checkout", "-q", "main")
    repository.commit("Go on")
    assert message in lab.refused(*words(repository, *shlex.split(options)))
    assert not lab.results.exists()
