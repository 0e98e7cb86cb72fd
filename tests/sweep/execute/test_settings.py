"""Settings are applied when asked, and always restored."""

import json
import os
import signal
import subprocess

import pytest

from edgebench.boards import agent_bundle
from edgebench.onboard.workspace import is_locked
from tests.support import boards, tools
from tests.support.gate import parent
from tests.support.lab import QUICK, all_codes
from tests.support.terminal import converse

ONE = ("--flag", "GPU=0", *QUICK)
CHANGE = ("--power-mode", "5w", "--max-clocks")


@pytest.fixture
def nano(new_board):
    board = new_board(boards.nano)
    board.put(f"{boards.NANO_GPU}/min_freq", 153600000)  # no default that restoring could fall on
    board.original = board.settings()
    return board


def states(case):
    return [launch["conditions"]["state"] for launch in case["launches"]]


def wait_until_free(board):
    tools.wait_for(lambda: not is_locked(board.server.work / "lock"), "the board's lock")


def test_power_modes_are_an_axis(lab, nano):
    options = ("--power-mode", "0,5w,MAXN", "--max-clocks", "--launches", 3, "--passes", 1)
    run = lab.sweep("--flag", "GPU=0", *options, board="b")
    for case, (mode, cores) in zip(run["cases"], [("MAXN", 4), ("5W", 2)], strict=True):
        assert (case["settings"], all_codes(case)) == ({"power_mode": mode}, [])
        seen = [(s["power_mode"], s["cores"], s["clocks_locked"]) for s in states(case)]
        assert seen == [(mode, cores, True)] * 3
    assert (run["environment"]["clocks_locked"], run["environment"]["power_mode"]) == (True, None)
    assert nano.settings() == nano.original
    assert not (nano.server.work / "saved-settings.json").exists()
    assert ["settings" in call for call in nano.sudo_calls()] == [False, True]  # a test, the helper

    again = lab.run("sweep", "--like", "latest", "--no-max-clocks", "--json").json
    assert [all_codes(case) for case in again["cases"]] == [["clocks-unlocked"]] * 2


@pytest.mark.parametrize("kind", [boards.pi, boards.xu4])
def test_max_clocks_sets_the_governor_where_jetson_clocks_is_missing(lab, new_board, kind):
    board = new_board(kind)
    original = board.settings()
    run = lab.sweep(*ONE, "--max-clocks", board="b")
    assert (run["environment"]["governors"], run["environment"]["clocks_locked"]) == (
        "performance",
        True,
    )
    assert board.settings() == original


def test_a_mode_that_cannot_be_set_skips_or_fails_its_cases(lab, new_board):
    board = new_board(boards.orin)
    original = board.settings()
    run = lab.sweep(*ONE, "--power-mode", "0,1,3", "--cpus", "0,7", board="b", code=3)
    assert [(case["status"], case["error"] and case["error"]["code"]) for case in run["cases"]] == [
        *[("skipped", "needs-reboot")] * 2,
        *[("ok", None), ("skipped", "impossible-cpus")],
        *[("failed", "setting-failed")] * 2,
    ]
    assert run["cases"][0]["error"]["remedy"].endswith("sudo nvpmodel -m 0")
    assert not (board.root / "rebooted").exists()
    assert board.settings() == original


def test_clocks_that_do_not_read_back_as_locked_fail_the_case(lab, nano):
    nano.script("jetson_clocks", '[ "$1" = --store ] && echo saved > "$2"')
    (case,) = lab.sweep(*ONE, "--max-clocks", board="b", code=3)["cases"]
    assert "still vary" in case["error"]["cause"]


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        (boards.nano, ["--power-mode", "10W"], "Choose one of: 0 MAXN, 1 5W."),
        (boards.nano, ["--cpus", "big"], "not a mix of big and little"),
        (boards.nano, ["--cpus", "3-1"], "not a set of cores"),
        (boards.nano, ["--cpus", "fast"], "not a set of cores"),
        (boards.pi, ["--power-mode", "0"], "no nvpmodel"),
        (lambda _: None, ["--max-clocks"], "no clock that can be set"),
        (lambda _: None, ["--cool-to", "40"], "no temperature sensor"),
    ],
)
def test_an_impossible_setting_is_refused_before_the_board_is_changed(
    lab, new_board, kind, options, words
):
    board = new_board(kind)
    assert words in lab.refused("sweep", "--board", "b", *options)
    assert (board.sudo_calls(), board.server.work.exists()) == ([], False)


def test_a_dry_run_shows_the_settings_and_applies_none(lab, nano):
    assert "sudo nvpmodel -m 1" in lab.run("sweep", "--board", "b", *CHANGE, "--dry-run").out
    assert nano.sudo_calls() == []


def test_cpus_sets_the_affinity_of_a_real_process(lab, standin):
    cpu = max(os.sched_getaffinity(0))
    run = ("--env", "STANDIN_RUN=grep Cpus_allowed_list /proc/self/status")
    lab.sweep("--source", standin, *ONE, "--cpus", cpu, *run)
    assert f"Cpus_allowed_list:\t{cpu}\n" in lab.run("logs", "latest").out


def test_cool_to_waits(lab, nano, gate):
    run = lab.sweep(*gate.options, "--cool-to", 45, "--detach", board="b")
    samples = nano.server.work / "jobs" / run["id"] / "samples.jsonl"
    tools.wait_for(lambda: samples.exists() and samples.read_text().count("\n") > 4, "the wait")
    assert gate.pids() == []
    gate.open()
    nano.put("cooler", 44000).replace(nano.root / "sys/class/thermal/thermal_zone0/temp")
    assert "not-cooled" not in all_codes(lab.run("resume", "held", "--json").json["cases"][0])


def test_cool_to_gives_up(lab, nano):
    (case,) = lab.sweep(*ONE, "--cool-to", 45, "--cool-timeout", 1, board="b")["cases"]
    assert "at up to 50 C" in case["warnings"][-1]["message"]


class TestSettingsAreRestored:
    def start(self, lab, nano, gate):
        controller = lab.start("sweep", "--board", "b", *gate.options, *CHANGE)
        launch = gate.waiting()
        assert nano.get("mode") == "1"
        return controller, launch

    def test_after_a_crash(self, lab, nano):
        lab.sweep(*ONE, *CHANGE, "--env", "STANDIN_FAULT=crash", board="b", code=3)
        assert nano.settings() == nano.original

    def test_after_ctrl_c(self, lab, nano, gate):
        controller, _ = self.start(lab, nano, gate)
        assert any("build darknet" in line for line in controller.stderr)
        controller.send_signal(signal.SIGINT)
        assert controller.wait() == 130
        assert nano.settings() == nano.original

    def test_with_the_controller_killed(self, lab, nano, gate):
        tools.kill(self.start(lab, nano, gate)[0])
        gate.open()
        wait_until_free(nano)
        assert nano.settings() == nano.original

    def test_with_the_controller_and_the_runner_killed(self, lab, nano, gate):
        controller, launch = self.start(lab, nano, gate)
        tools.kill(controller)
        os.kill(parent(launch), signal.SIGKILL)
        wait_until_free(nano)
        assert nano.settings() == nano.original
        gate.open()
        run = lab.run("resume", "held", "--json").json
        assert [state["power_mode"] for state in states(run["cases"][0])] == ["5W"] * 3
        assert nano.settings() == nano.original

    def test_with_the_helper_killed(self, lab, nano, gate):
        controller, _ = self.start(lab, nano, gate)
        os.kill(nano.sudo_calls()[-1][0], signal.SIGKILL)
        gate.open()
        assert "Restored the settings" in controller.communicate()[1]
        assert nano.settings() == nano.original

    @pytest.mark.parametrize(
        "contact",
        [
            ("doctor", "--board", "b"),
            ("board", "clean", "b"),
            ("cancel", "held"),
            ("sweep", "--board", "b", *ONE),
        ],
    )
    def test_on_next_contact_after_a_power_cut(self, lab, nano, gate, contact):
        controller, launch = self.start(lab, nano, gate)
        tools.kill(controller)
        os.kill(nano.sudo_calls()[-1][0], signal.SIGKILL)
        os.kill(parent(launch), signal.SIGKILL)
        wait_until_free(nano)
        assert nano.get("mode") == "1"
        done = lab.run(*contact)
        assert "Restored the settings" in done.err
        assert "5W" not in done.out.partition("clocks")[2].partition("\n")[0]
        assert nano.settings() == nano.original


def test_a_run_is_not_resumed_in_another_state(lab, nano, gate):
    lab.sweep(*gate.options, "--detach", board="b")
    lab.run("cancel", "held")
    nano.put("mode", 1)
    assert "power_mode MAXN is now 5W" in lab.refused("resume", "held", code=3)


def test_the_sudo_password_is_asked_for_once_and_never_stored(lab, nano, monkeypatch):
    secret = "it's $ecret"
    (nano.root / "password").write_text(secret)
    sweep = ["sweep", "--board", "b", *ONE, *CHANGE, "--env", "STANDIN_RUN=env"]
    assert "EDGEBENCH_SUDO_PASSWORD" in lab.refused(*sweep)
    monkeypatch.setenv("EDGEBENCH_SUDO_PASSWORD", "wrong")
    assert "incorrect password" in lab.refused(*sweep, code=3)
    assert lab.run("list", "--json").json == []

    monkeypatch.delenv("EDGEBENCH_SUDO_PASSWORD")
    code, screen = converse(lab, sweep, [("Password for sudo", secret)])
    assert (code, screen.count("Password for sudo")) == (0, 1), screen
    on_board = b"".join(p.read_bytes() for p in nano.server.home.rglob("*") if p.is_file())
    assert secret.encode() not in on_board
    assert secret not in screen + lab.stored_text() + json.dumps(nano.sudo_calls())
    assert "STANDIN_ROOT" not in lab.run("logs", "latest").out  # darknet did not run under sudo


def test_the_helper_takes_nothing_but_the_planned_settings(lab, nano):
    program = lab.cwd / "runner.pyz"
    program.write_bytes(agent_bundle.runner_zip())
    plan = json.dumps([{"power_mode_id": 0, "max_clocks": False}])
    asked = 'a password\nstart\n1\n-1\n{"power_mode_id": 1}\nreboot\n0\n'
    out = subprocess.check_output(
        [nano.python, "-I", program, "settings", lab.cwd, plan],
        input=asked,
        text=True,
        env={"STANDIN_ROOT": "1", "PATH": "/usr/bin:/bin"},
    )
    assert (out.count("not planned"), out.splitlines()[-1]) == (4, "null")
    assert nano.settings() == nano.original


def test_a_mode_that_could_not_be_left_is_not_entered(lab, new_board):
    new_board(boards.orin)
    one_way, usual = lab.sweep(*ONE, "--power-mode", "ONE_WAY,2", board="b")["cases"]
    assert (one_way["error"]["code"], usual["status"]) == ("needs-reboot", "ok")


def test_a_board_that_was_locked_gets_its_memory_clock_back(lab, nano):
    subprocess.run([nano.root / "bin/jetson_clocks"], env={"STANDIN_ROOT": "1"}, check=True)
    locked = nano.settings()
    watch = ("--env", f"STANDIN_RUN=sed s/^/emc:/ {nano.root}/{boards.EMC}/mrq_rate_locked")
    lab.sweep(*ONE, "--power-mode", "5W", *watch, board="b")
    assert "emc:0" in lab.run("logs", "latest").out
    lab.sweep(*ONE, *CHANGE, board="b")
    assert (nano.settings(), nano.get(f"{boards.EMC}/rate")) == (locked, "0")


def test_a_failed_restore_is_a_warning_and_is_tried_again(lab, nano):
    stuck = nano.put("stuck", 1)
    assert "not-restored" in all_codes(lab.sweep(*ONE, "--max-clocks", board="b"))
    stuck.unlink()
    lab.run("doctor", "--board", "b")
    assert nano.settings() == nano.original


def test_a_setting_that_is_undone_is_applied_again(lab, nano):
    undo = ("--env", f"STANDIN_RUN=echo 0 > {nano.root}/mode", "--launches", 3)
    (case,) = lab.sweep(*ONE, *CHANGE, *undo, board="b")["cases"]
    assert [state["power_mode"] for state in states(case)] == ["5W"] * 3
