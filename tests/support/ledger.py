"""Launches that leave a trace outside edgebench, against which a run can be checked."""

from tests.support import tools


class Ledger:
    """Each launch prints a number of its own, notes it here, and waits while it is to be held."""

    def __init__(self, folder, pause_s=0):
        self.folder = folder
        folder.mkdir()
        (folder / "launch").write_text(
            f"cd {folder}; echo $CASE >> begun; n=$(wc -l < begun); echo ticket $n\n"
            f"while [ -e hold$n ]; do sleep 0.02; done\n"
            f"sleep {pause_s} && [ -e /proc/$1/exe ] && echo $n >> ended\n"
        )
        self.options = ("--env", f"STANDIN_RUN=sh {folder}/launch $PPID", "--flag", "OPENMP=0")
        self.options += ("--passes", 1, "--timer", "probe", "--label", "held")

    def hold(self, *numbers):
        for number in numbers:
            (self.folder / f"hold{number}").touch()

    def release(self):
        for path in self.folder.glob("hold*"):
            path.unlink()

    def begun(self):
        path = self.folder / "begun"
        return path.read_text().splitlines() if path.exists() else []

    def ended(self):
        path = self.folder / "ended"
        return list(map(int, path.read_text().split())) if path.exists() else []

    def wait_for(self, number):
        tools.wait_for(lambda: len(self.begun()) >= number, f"launch {number}")


def tickets(folder):
    """Of the finished launches that a run's folder holds, in order."""
    finished = [result for result in folder.results() if result.outcome.ok]
    lines = (line for result in finished for line in result.stdout.splitlines())
    return [int(line.split()[1]) for line in lines if line.startswith("ticket ")]
