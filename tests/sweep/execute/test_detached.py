"""The runner needs no controller, and leaves nothing behind."""

import json
import os
import signal

import pytest

from edgebench.onboard.workspace import is_locked
from tests.support import power, tools
from tests.support.gate import parent
from tests.support.relay import Relay


@pytest.fixture
def gate(lab, server, standin, gate):
    lab.add_board("pi", server, sources=[str(standin)])
    return gate


def launches(run):
    return run["status"], len(run["cases"][0]["launches"])


def test_the_board_carries_on_without_its_controller(lab, server, gate):
    controller = lab.start("sweep", "--board", "pi", *gate.options)
    gate.waiting()
    tools.kill(controller)
    gate.open()
    tools.wait_for(lambda: not is_locked(server.work / "lock"), "the runner to finish")
    assert len(gate.pids()) == 3

    assert lab.run("list", "--json").json[0]["status"] == "running"
    assert "Keeping the results" in lab.run("board", "clean", "pi").err
    assert launches(lab.run("resume", "held", "--json").json) == ("complete", 3)
    assert len(gate.pids()) == 3


def test_a_cut_link_is_reconnected(lab, server, standin, gate):
    relay = Relay(server.port)
    lab.add_board("pi", server, port=relay.port, sources=[str(standin)])
    controller = lab.start("sweep", "--board", "pi", "--json", *gate.options)
    gate.waiting()
    assert any("build darknet" in line for line in controller.stderr)
    relay.cut()
    assert any("Reconnected" in line for line in controller.stderr)
    gate.open()
    assert launches(json.loads(controller.communicate()[0])) == ("complete", 3)
    relay.close()


def test_a_killed_runner_leaves_no_orphan_and_can_be_resumed(lab, gate):
    lab.run("sweep", "--board", "pi", "--detach", *gate.options)
    launch = gate.waiting()
    os.kill(parent(launch), signal.SIGKILL)
    tools.wait_for(lambda: not tools.is_running(launch), "the watchdog to kill the launch")
    assert launches(lab.run("cancel", "held", "--json").json) == ("partial", 0)
    gate.open()
    assert launches(lab.run("resume", "held", "--json").json) == ("complete", 3)


def test_a_launch_does_not_outlive_the_runner_and_its_watchdog(lab, server, gate):
    lab.run("sweep", "--board", "pi", "--detach", *gate.options)
    launch = gate.waiting()
    os.kill(launch, signal.SIGSTOP)  # or it would end by itself in time
    power.kill_pythons(server)
    tools.wait_for(lambda: not tools.is_running(launch), "the kernel to kill the launch")
    assert launches(lab.run("cancel", "held", "--json").json) == ("partial", 0)


def test_ctrl_c_stops_the_board_and_keeps_what_is_done(lab, gate, tmp_path):
    # With this seed, the case without a gate comes first.
    controller = lab.start("sweep", "--board", "pi", *gate.options, "--env", "STANDIN_GATE=")
    launch = gate.waiting()
    assert any("launch 1/3" in line for line in controller.stderr)
    controller.send_signal(signal.SIGINT)
    out, err = controller.communicate()
    assert controller.returncode == 130
    assert "partial" in out
    assert "Traceback" not in err
    assert not tools.is_running(launch)

    before = lab.run("show", "latest", "--json").json["cases"]
    assert [(case["status"], len(case["launches"])) for case in before] == [
        ("skipped", 0),
        ("ok", 1),
    ]
    lab.run("board", "clean", "pi")
    gate.open()
    after = lab.run("resume", "held", "--json").json
    assert [len(case["launches"]) for case in after["cases"]] == [3, 3]


def test_a_second_sweep_is_told_who_has_the_board(lab, gate):
    first = lab.sweep("--detach", *gate.options, board="pi")
    gate.waiting()
    for command in (("sweep", "--board", "pi"), ("board", "clean", "pi")):
        assert f"busy with run {first['id']}" in lab.refused(*command, code=3)
    assert len(lab.run("list", "--json").json) == 1
    assert lab.run("cancel", "latest", "--json").json["id"] == first["id"]
    assert lab.sweep("--launches", 1, board="pi")["status"] == "complete"


def test_a_run_whose_board_is_gone_can_be_cancelled(lab, server, gate):
    lab.run("sweep", "--board", "pi", "--detach", *gate.options)
    power.cut(server)
    assert "could not be told to stop" in lab.refused("cancel", "held", code=3)
    assert lab.run("show", "latest", "--json").json["status"] == "partial"


def test_a_run_is_not_resumed_on_other_firmware(lab, gate):
    run = lab.sweep("--detach", *gate.options, board="pi")
    lab.run("cancel", "held")
    manifest = lab.results / run["id"] / "manifest.json"
    stored = json.loads(manifest.read_text())
    stored["environment"]["kernel"] = "4.9.140-tegra"
    manifest.write_text(json.dumps(stored))
    assert "kernel 4.9.140-tegra is now" in lab.refused("resume", "held", code=3)


def test_a_finished_run_is_never_rewritten(lab, gate):
    gate.open()
    lab.sweep(*gate.options, board="pi")
    stored = lab.stored_text()
    for command in ("resume", "cancel"):
        assert "finished already" in lab.run(command, "held").err
    assert lab.stored_text() == stored


@pytest.mark.parametrize(
    ("later", "words"),
    [('echo "cc 2"', "cc 1 is now cc 2"), ('echo "cc 1"; exit 1', "worked before now fails")],
)
def test_a_compiler_that_has_changed_leaves_a_partial_run_as_it_was(lab, gate, later, words):
    compiler = lab.write("cc", '#!/bin/sh\n[ "$1" = --version ] && echo "cc 1" || exec gcc "$@"')
    compiler.chmod(0o755)
    options = ("--flag", f"CC={compiler}", "--env", "STANDIN_GATE=", "--detach")
    lab.sweep(*gate.options, *options, board="pi")
    gate.waiting()
    before = lab.run("cancel", "held", "--json").json
    lab.run("board", "clean", "pi")
    compiler.write_text(f"#!/bin/sh\n{later}")
    assert words in lab.refused("resume", "held", code=3)
    after = lab.run("show", "held", "--json").json
    assert (after["status"], after["cases"]) == ("partial", before["cases"])
    assert after["cases"][1]["latency_ms"]
