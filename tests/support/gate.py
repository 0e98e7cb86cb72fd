"""Holding a sweep in the middle of a launch."""

from pathlib import Path

from tests.support import tools


class Gate:
    """Holds each launch until it is opened."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.options = ("--env", f"STANDIN_GATE={folder}", "--flag", "OPENMP=0")
        self.options += ("--launches", 3, "--passes", 1, "--label", "held")

    def pids(self):
        return [int(path.stem) for path in self.folder.glob("*.pid")]

    def waiting(self):
        return tools.wait_for(lambda: list(filter(tools.is_running, self.pids())), "a launch")[0]

    def open(self):
        (self.folder / "open").touch()


def parent(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
