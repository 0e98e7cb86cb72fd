"""A whole command's time over the time inside its launches: a sweep, an ssh loop, and hyperfine.

All three run the same probe of the distribution's darknet on yolov3-tiny through a real
sshd: directly, and through a proxy that adds a round trip. A preloaded stopwatch in each process
gives the time inside. Everything else counts against the tool, from Python's start to its report.
The launches are cut to about the 30 s from which the target applies, which is the hardest case.
"""

import math
import shlex
import shutil
import statistics
from functools import partial

from benchmarks.support import pairs
from benchmarks.support.laptop import debian_darknet, edgebench, laptop, timed, write_tree
from tests.support import sshd, tools
from tests.support.relay import Relay

ROUNDS = 6
INSIDE_S = 30
ROUND_TRIP_S = 0.05
PASSES = 2  # beside a cold one, a warm-up and one with layer timers


class Contest:
    def __init__(self, lab, server):
        self.lab, self.server, self.launches = lab, server, 1
        self.lives = lab.cwd / "lives"
        stopwatch = lab.cwd / "stopwatch.so"
        code = tools.PROJECT / "benchmarks/support/stopwatch.c"
        timed("gcc", "-shared", "-fPIC", code, "-o", stopwatch)
        self.variables = [f"LD_PRELOAD={stopwatch}", f"STOPWATCH_FILE={self.lives}"]
        self.source = write_tree(debian_darknet(), lab.cwd / "darknet")

    def warm_up(self):
        """Fills both sides' caches."""
        self.clock(partial(self.sweep, self.server.port))
        (program,) = self.server.work.glob("builds/*/edgebench-probe")
        (weights,) = self.server.work.glob("blobs/*.weights")
        (cfg,) = self.lab.results.glob("*/inputs/*.cfg")
        argv = ["env", *self.variables, program, cfg, weights, 2 + PASSES, 1]
        self.command = shlex.join(map(str, argv))

    def clock(self, run):
        """The seconds in all and inside. Speed drifts, so the count is fitted anew each time."""
        self.lives.write_text("")
        wall_s = run()
        lives_s = list(map(float, self.lives.read_text().split()))
        assert len(lives_s) >= self.launches
        self.launches = math.ceil(INSIDE_S / statistics.median(lives_s))
        return wall_s, sum(lives_s)

    def sweep(self, port):
        self.lab.add_board("b", self.server, port=port, sources=[str(self.source)])
        options = ["--flag", "OPENMP=0", "--launches", self.launches, "--passes", PASSES]
        options += [word for each in self.variables for word in ("--env", each)]
        return edgebench("sweep", "--board", "b", *options).wall_s

    def ssh(self, port, command):
        known = self.lab.write("known_hosts", f"[127.0.0.1]:{port} {self.server.host_key()}\n")
        login = ["-F", "none", "-o", f"UserKnownHostsFile={known}", "-i", self.server.key]
        return timed("ssh", *login, "-p", port, f"{sshd.USER}@127.0.0.1", command).wall_s

    def ssh_loop(self, port):
        return sum(self.ssh(port, self.command) for _ in range(self.launches))

    def hyperfine(self, port):
        argv = [shutil.which("hyperfine"), "--shell=none", f"--runs={self.launches}", self.command]
        return self.ssh(port, shlex.join(argv))


def main():
    with laptop() as (lab, new_server):
        contest = Contest(lab, server := new_server("b"))
        contest.warm_up()
        contenders = {"edgebench": contest.sweep, "ssh loop": contest.ssh_loop}
        if shutil.which("hyperfine"):
            contenders["hyperfine"] = contest.hyperfine
        else:
            print("hyperfine is not installed, so it is left out.")
        relay = Relay(server.port, ROUND_TRIP_S)
        links = {"loopback": server.port, f"+{1000 * ROUND_TRIP_S:.0f} ms": relay.port}
        sides = {
            (link, name): partial(contest.clock, partial(run, port))
            for link, port in links.items()
            for name, run in contenders.items()
        }
        found = pairs.measure(sides, ROUNDS)
        relay.close()

    print(f"All time over that inside the launches ({pairs.conditions(ROUNDS)})")
    for (link, name), runs in found.items():
        walls_s, insides_s = zip(*runs, strict=True)
        ratios, inside_s = pairs.ratios(walls_s, insides_s), statistics.fmean(insides_s)
        line = f"  {link:8} {name:9} {pairs.interval(ratios, '.3f')}: "
        line += f"{statistics.fmean(walls_s) - inside_s:.2f} s on top of {inside_s:.0f} s"
        print(line + f", {pairs.verdict(ratios, 1.05)}" * (name == "edgebench"))


if __name__ == "__main__":
    main()
