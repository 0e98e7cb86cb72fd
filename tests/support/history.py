"""Git repositories with a made-up history."""

import subprocess


class Repository:
    """It commits whatever is in `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self.git("init", "-q", "-b", "main")

    def git(self, *args):
        who = "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"
        command = ["git", "-C", self.folder, *who, *args]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, subject, path=None, old=None, new=None):
        """Replace `old` by `new` in a file, or else add a comment to it. Return the hash."""
        if path:
            file = self.folder / path
            text = file.read_text() if file.exists() else ""
            assert old is None or old in text
            file.write_text(text.replace(old, new) if old else f"{text}/* {subject} */\n")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def snapshot(self):
        files = (path for path in self.folder.rglob("*") if path.is_file())
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}
