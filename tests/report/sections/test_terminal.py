import subprocess
import sys

import pytest

from edgebench.report.render.text import format_duration, format_number, strip_control_chars
from edgebench.store.folder import RunFolder
from edgebench.sweep.time_left import time_left
from tests.store.test_store import SAMPLES
from tests.support.terminal import converse


def test_show_prints_a_stored_run_as_expected(lab):
    shown = lab.run("show", SAMPLES / "run").out
    assert shown == (SAMPLES.parent / "show.txt").read_text()


def test_the_layers_option_lists_layers_for_every_case_or_none(lab):
    assert lab.run("show", SAMPLES / "run", "--layers", 1).out.count("Slowest layers") == 4
    assert "Slowest layers" not in lab.run("show", SAMPLES / "run", "--layers", 0).out


@pytest.mark.parametrize(
    ("value", "text"),
    [(15000.4, "15000"), (99.96, "100"), (12.34, "12.3"), (0.0123, "0.012"), (None, "-")],
)
def test_numbers_have_three_significant_digits(value, text):
    assert format_number(value) == text


def test_durations_use_the_fitting_unit():
    assert list(map(format_duration, (5, 200, 3900))) == ["5 s", "3 min", "1 h 05 min"]


def test_control_characters_are_removed():
    assert (
        strip_control_chars("\x1b[31mred\x1b[0m \x1b]0;title\x07\tok\n") == "red ?]0;title?\tok\n"
    )


def test_time_left_counts_only_the_steps_that_remain():
    folder = RunFolder(SAMPLES / "run")
    job = folder.job()
    outcomes = [each.outcome.model_copy(update={"seconds": 10}) for each in folder.results()]
    first = time_left(job, outcomes[:1], ())
    assert (first.seconds, first.complete) == (30, False)  # three builds, and launches unknown
    assert time_left(job, outcomes[:1], list(job.builds)).seconds == 0
    last_round = sum(step.round == 2 for step in job.steps)
    later = time_left(job, outcomes[:-last_round], ())
    assert (later.seconds, later.complete) == (4 * 2 * 10, True)  # the failed cases take none


def test_progress_is_plain_when_piped_and_live_on_a_terminal(lab, standin, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    sweep = ["sweep", "--board", "local", "--source", standin, "--launches", 1]
    piped = lab.run(*sweep)
    assert "[8/8] launch 1/1 yolov3-tiny 32x32 OPENMP=" in piped.err
    assert "\x1b" not in piped.out + piped.err
    assert "[8/8]" not in piped.out
    code, screen = converse(lab, sweep, [])
    assert code == 0
    assert "\x1b[2K" in screen


def loaded_by(modules):
    code = f"import sys, {modules}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_help_imports_nothing_heavy():
    assert not loaded_by("edgebench.cli") & {"numpy", "paramiko", "pydantic", "rich", "scipy"}


def test_a_sweep_loads_numpy_only_while_the_board_connects():
    before_login = "edgebench.cli.sweep_output, edgebench.sweep.plan_file"
    assert not loaded_by(before_login) & {"numpy", "cv2", "scipy"}
