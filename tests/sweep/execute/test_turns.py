"""`sweep --interleave passes`, with real processes that stop and continue."""

import itertools
import json
import os
import signal
import sys
from collections import Counter

import pytest

from edgebench.darknet.cache import Cache
from edgebench.onboard import memory, passes, system, turns
from edgebench.onboard.workspace import is_locked
from edgebench.report import repeat_command
from edgebench.store.folder import RunFolder
from tests.support import boards, power, tools
from tests.support.gate import parent
from tests.support.lab import by_flag, codes
from tests.support.ledger import Ledger

TURNS = ("--interleave", "passes", "--flag", "OPENMP=0")
SHORT = (*TURNS, "--launches", 2, "--passes", 2)
FIRST_TURN = 6  # It follows a cold pass, a warm-up pass, two timed passes and a layer pass.


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger(tmp_path / "ledger")
    yield ledger
    ledger.release()


def stored(lab, run):
    return RunFolder(lab.results / run["id"]).run()


def edit(standin, old, new):
    engine = standin / "src/engine.c"
    assert old in engine.read_text()
    engine.write_text(engine.read_text().replace(old, new))


def fault_in_turns(standin):
    edit(standin, "if (passes < 2) return;", f"if (passes < {FIRST_TURN}) return;")


def took_turns(case):
    return [launch["turns"] is not None for launch in case["launches"]]


def message(holder, code="no-turns"):
    (text,) = (each["message"] for each in holder["warnings"] if each["code"] == code)
    return text


@pytest.mark.parametrize("count", range(2, 8))
def test_no_case_follows_itself_and_each_follows_every_other_equally_often(count):
    rows = list(itertools.islice(turns.cycles(count), 2 * count))
    assert all(sorted(row) == list(range(count)) for row in rows)
    assert all(a != b for a, b in itertools.pairwise(itertools.chain(*rows, rows[0])))
    if count > 2:
        neighbours = Counter(pair for row in rows for pair in itertools.pairwise(row))
        assert (len(neighbours), set(neighbours.values())) == (count * (count - 1), {2})
        assert set(Counter(each for row in rows for each in enumerate(row)).values()) == {2}


@pytest.mark.parametrize("pass_ms", [0.01, 1, 40, 900, 2500, 60000])
def test_a_launch_before_its_turns_is_never_longer_than_a_whole_one(pass_ms):
    short, whole = passes.fit_before_turns(pass_ms), passes.fit(pass_ms)
    assert all(min(1, whole[key]) <= short[key] <= whole[key] for key in whole)


def test_the_limit_of_a_container_counts_as_the_available_memory(monkeypatch):
    files = {
        "/proc/meminfo": "MemAvailable: 8192000 kB",
        "/proc/self/cgroup": "0::/ci/job",
        "/sys/fs/cgroup/ci/job/memory.max": "max",
        "/sys/fs/cgroup/ci/memory.max": str(1000 << 20),
        "/sys/fs/cgroup/ci/memory.current": str(900 << 20),
        "/sys/fs/cgroup/ci/memory.stat": f"anon 5\ninactive_file {200 << 20}",
    }
    monkeypatch.setattr(system, "read", files.get)
    assert (memory.on_board_mb(), memory.available_mb()) == (8000, 300)


def test_cases_alternate_and_their_latency_comes_from_passes_back_to_back(lab, standin):
    """Each pass notes its process in one file, and a pass in a turn takes twice as long."""
    trace = lab.cwd / "trace"
    note = f'FILE *f = fopen("{trace}", "a"); fprintf(f, "%d\\n", getpid()); fclose(f);'
    slow = f"if (passes >= {FIRST_TURN}) factor *= 2;"
    edit(standin, "if (passes < 2) return;", f"{slow} if (!is_check()) {{ {note} }}")
    options = ("--source", standin, *SHORT, "--env", "STANDIN_SCALE=1,3")
    done = lab.run("sweep", "--board", "local", "--json", *options)
    run = stored(lab, done.json)
    assert "launch 2/2" in done.err
    assert done.err.count("; 2 turns") == 4

    pids = trace.read_text().split()
    a, b, c, d = dict.fromkeys(pids)
    assert pids == [*[a] * 5, *[b] * 5, a, b, a, b, *[c] * 5, *[d] * 5, c, d, c, d]
    assert not any(tools.is_running(int(pid)) for pid in pids)
    for case, scale in zip(run.cases, (1, 3), strict=True):
        assert case.launch_medians_ms == pytest.approx([19.5 * scale] * 2)
        for taken in (launch.turns for launch in case.launches):
            assert taken.passes_ms == pytest.approx([39 * scale] * 2)
            assert [each.layers_ms[0] for each in taken.layer_passes] == [24 * scale] * 2
    groups = [[launch.turns.group for launch in case.launches] for case in run.cases]
    assert groups[0] == groups[1]
    assert len(set(groups[0])) == 2
    assert "2.00 times as long" in message(done.json["cases"][0], "turns-differ")
    assert run.cases[1].agreement is not None

    assert "--interleave passes" in repeat_command.spelled_out(run, run)[0]
    again = lab.run("sweep", "--like", "latest", "--launches", 1, "--json").json
    assert took_turns(again["cases"][0]) == [True]
    pipeline = lab.run("pipeline", "--like", "latest", "--dry-run", "--json").json
    assert pipeline["recipe"]["interleave"] == "launches"
    rows = lab.run("export", "latest", "--format", "csv", "--table", "passes").out
    assert rows.count(",turn,") == 4


def test_a_spinning_thread_stops_and_a_process_that_escapes_is_reported(lab, standin):
    spinner = """#include <pthread.h>
static void *spin(void *unused) { for (;;) continue; }
void take_input"""
    start = """pthread_t thread;
    if (passes == 1) pthread_create(&thread, NULL, spin, NULL);
    if (passes == 1 && fault("escape") && !fork()) { setpgid(0, 0); spin(NULL); }
    if (passes < 2) return;"""
    edit(standin, "void take_input", spinner)
    edit(standin, "if (passes < 2) return;", start)
    options = ("--env", "STANDIN_FAULT=none,escape", "--env", "STANDIN_REAL_TIME=1")
    run = lab.sweep("--source", standin, *TURNS, "--launches", 1, "--passes", 3, *options)
    stopped, escaped = (case.launches[0].turns for case in stored(lab, run).cases)
    assert (stopped.threads_stopped, escaped.threads_stopped) == (True, False)
    assert stopped.waiting_cpu_ms <= 20
    assert ["busy-while-waiting" in codes(case) for case in run["cases"]] == [False, True]


@pytest.mark.slow
def test_a_gpu_case_waits_for_its_device_and_keeps_darknets_layer_timer(lab, new_board):
    new_board(boards.nano)
    options = ("--interleave", "passes", "--flag", "GPU=1", "--env", "STANDIN_SCALE=1,2")
    run = stored(lab, lab.sweep(*options, "--launches", 1, "--passes", 2, board="b"))
    for case, scale in zip(run.cases, (1, 2), strict=True):
        (launch,) = case.launches
        assert (case.layer_timer, len(launch.layer_passes)) == ("native", 1)
        assert launch.turns.passes_ms == pytest.approx([20 * scale] * 2)
        assert [each.layers_ms[2] for each in launch.turns.layer_passes] == [6 * scale] * 2


def test_a_case_that_fails_in_its_turn_fails_alone(lab, standin):
    fault_in_turns(standin)
    options = ("--env", "STANDIN_FAULT=a,crash,quit,push,b")
    cases = by_flag(lab.sweep("--source", standin, *SHORT, *options, code=3), "STANDIN_FAULT")
    assert [case["status"] for case in cases.values()] == ["ok", *["failed"] * 3, "ok"]
    assert "SIGSEGV" in cases["crash"]["error"]["cause"]
    assert took_turns(cases["a"]) == took_turns(cases["b"]) == [True, True]


@pytest.mark.slow
def test_a_hang_in_a_turn_times_out_only_that_case(lab, standin):
    fault_in_turns(standin)
    options = ("--env", "STANDIN_FAULT=a,hang", "--timeout", 3)
    survivor, hung = lab.sweep("--source", standin, *SHORT, *options, code=3)["cases"]
    assert (hung["error"]["code"], took_turns(survivor)) == ("timeout", [False, False])
    assert "No other case was left" in message(survivor)


def test_a_case_that_is_killed_beside_the_others_is_launched_alone(lab, standin):
    fault_in_turns(standin)
    run = lab.sweep("--source", standin, *SHORT, "--env", "STANDIN_FAULT=a,b,kill")
    assert list(map(took_turns, run["cases"])) == [[True, False], [True, False], [False, False]]
    assert all("works alone" in message(case) for case in run["cases"])


def test_cases_that_do_not_fit_in_memory_or_differ_in_power_mode_run_as_launches(lab, new_board):
    board = new_board(boards.nano)
    options = ("--interleave", "passes", "--flag", "GPU=0", "--launches", 1, "--passes", 1)
    board.put("proc/meminfo", "MemTotal: 4096000 kB\nMemAvailable: 2560 kB")
    done = lab.run("sweep", "--board", "b", "--json", *options, "--env", "COPY=1,2")
    assert "no turns. The cases do not fit in memory" in done.err
    for case in done.json["cases"]:
        assert (took_turns(case), "and 2 MB could be used" in message(case)) == ([False], True)

    plan = lab.sweep(*options, "--power-mode", "0,1", "--dry-run", board="b")
    assert "different power modes" in message(plan)
    assert "two cases or more" in message(lab.sweep(*options, "--dry-run", board="b"))
    assert "--passes 0" in lab.refused("sweep", "--board", "b", *options, "--passes", 0)


@pytest.mark.slow
def test_a_driver_that_cannot_take_turns_leaves_them_to_the_others(lab, standin):
    edit(standin, "if (passes < 2) return;", 'if (fault("old")) unsetenv("EDGEBENCH_TURNS");')
    run = lab.sweep("--source", standin, *SHORT, "--env", "STANDIN_FAULT=a,b,old")
    assert list(map(took_turns, run["cases"])) == [[True, True], [True, True], [False, False]]
    assert "cannot take turns" in message(run["cases"][2])


@pytest.mark.parametrize("kill_runner", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_an_interrupted_round_leaves_no_process_and_is_repeated_whole(
    lab, server, standin, ledger, kill_runner
):
    lab.add_board("b", server, sources=[str(standin)])
    ledger.hold(5)
    options = (*ledger.options, "--interleave", "passes", "--env", "CASE=a,b,c", "--launches", 2)
    lab.run("sweep", "--board", "b", "--detach", *options)
    ledger.wait_for(5)
    probes = power.running(server, "./edgebench-probe")
    assert len(probes) == 2
    if kill_runner:
        os.kill(parent(min(probes)), signal.SIGKILL)
        tools.wait_for(lambda: not is_locked(server.work / "lock"), "the watchdog")
    partial = lab.run("cancel", "held", "--json")
    assert "damaged" not in partial.err
    assert list(map(took_turns, partial.json["cases"])) == [[True]] * 3
    assert not any(map(tools.is_running, probes))
    ledger.release()
    run = stored(lab, lab.run("resume", "held", "--json").json)
    assert len({tuple(each.turns.group for each in case.launches) for case in run.cases}) == 1
    assert (run.manifest.status, len(ledger.begun())) == ("complete", 8)


@pytest.mark.slow
def test_the_case_that_takes_the_board_down_is_found_by_launches(lab, server, standin, ledger):
    lab.add_board("b", server, sources=[str(standin)])
    ledger.hold(2, 4)
    options = (*ledger.options, "--interleave", "passes", "--env", "CASE=a,b,c", "--launches", 2)
    controller = lab.start("sweep", "--board", "b", "--json", *options)
    for number in (2, 4):
        ledger.wait_for(number)
        power.cut(server)
        server.start()
    cases = by_flag(json.loads(controller.communicate()[0]), "CASE")
    assert cases.pop(ledger.begun()[1])["error"]["code"] == "board-down"
    for case in cases.values():
        assert (took_turns(case), "went down" in message(case)) == ([False, True], True)


@pytest.mark.slow
def test_a_case_is_charged_only_for_the_power_and_memory_of_its_own_passes(lab, new_board, standin):
    """Each pass sets the board's power, to 9 W in a turn, and each process takes 500 MB."""
    board = new_board(boards.nano)
    sensor = board.root / "sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/in_power0_input"
    meminfo = board.root / "proc/meminfo"
    edit(
        standin,
        "if (passes < 2) return;",
        f'FILE *f = fopen("{sensor}", "r+"); fputs(passes > 52 ? "9000" : getenv("MW"), f);'
        "fclose(f);",
    )
    take = lab.write(
        "take",
        f"awk '/Available/ {{$2 -= 512000}} 1' {meminfo} > {meminfo}.new\n"
        f"mv {meminfo}.new {meminfo}\n",
    )
    options = ("--env", "MW=2000,4000", "--env", "STANDIN_REAL_TIME=1", "--passes", 40)
    options += ("--env", f"STANDIN_RUN=sh {take}", "--flag", "GPU=0", "--launches", 1)
    run = stored(lab, lab.sweep("--interleave", "passes", *options, board="b"))
    conditions = [case.launches[0].conditions for case in run.cases]
    assert [(each.power_mw, each.peak_memory_used_mb) for each in conditions] == [
        (2000, 1500),
        (4000, 1500),
    ]


@pytest.mark.slow
def test_each_case_starts_on_a_cooled_board_and_waiting_for_that_is_no_timeout(lab, new_board):
    """The first case heats the board for good, so the second waits longer than --timeout."""
    board = new_board(boards.nano)
    zone = board.root / "sys/class/thermal/thermal_zone0/temp"
    heat = lab.write(
        "heat", f"[ $EDGEBENCH_TURNS ] || exit 0; echo 70000 > {zone}.new; mv {zone}.new {zone}"
    )
    options = ("--env", f"STANDIN_RUN=sh {heat}", "--env", "COPY=1,2", "--flag", "GPU=0")
    options += ("--cool-to", 60, "--cool-timeout", 4, "--timeout", 3, "--launches", 1)
    result = lab.sweep("--interleave", "passes", "--passes", 2, *options, board="b")
    seen = {
        case.launches[0].conditions.start_temp_c: (
            len(case.launches[0].turns.passes_ms),
            "not-cooled" in {each.code for each in case.warnings},
        )
        for case in stored(lab, result).cases
    }
    assert seen == {50: (2, False), 70: (2, True)}


@pytest.mark.slow
def test_turns_decide_a_sweep_by_themselves(lab, standin):
    options = ("--until-decided", "--env", "STANDIN_SCALE=1,1.2", "--passes", 2, "--launches", 2)
    run = lab.sweep("--source", standin, *TURNS, *options)
    assert all(all(took_turns(case)) and codes(case) == [] for case in run["cases"])
    sides = "latest:STANDIN_SCALE=1", "latest:STANDIN_SCALE=1.2"
    assert "1.20x slower" in lab.run("compare", *sides).out
    assert len(run["cases"][0]["launches"]) > 2


@pytest.mark.slow
def test_the_spinning_workers_of_real_engines_stop(lab, debian_darknet):
    Cache(lab.cache).remember("distro", *debian_darknet)
    options = ("--engine", "darknet,onnxruntime,opencv", "--size", 96, "--flag", "OPENMP=1")
    options += ("--env", "OMP_WAIT_POLICY=active", "--engine-python", sys.executable)
    run = lab.sweep("--interleave", "passes", *options, "--launches", 1, "--passes", 3)
    darknet, *_ = cases = stored(lab, run).cases
    taken = [case.launches[0].turns for case in cases]
    assert [(len(each.passes_ms), each.threads_stopped) for each in taken] == [(3, True)] * 3
    assert max(each.waiting_cpu_ms for each in taken) <= 20
    assert [len(each.layer_passes) for each in taken] == [3, 0, 3]
    assert all(case.launches[0].layer_passes for case in cases)
    assert darknet.build.placed_as_darknet
    assert [case.agreement.agrees for case in cases[1:]] == [True, True]
