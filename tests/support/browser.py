"""Headless Chromium: the machine's own, or the one that scripts/setup.sh gets."""

import os
import shutil

from playwright.sync_api import Error

from tests.support import tools

UNPACKED = tools.PROJECT / ".tools" / "browser"
_HOME = os.environ.get("HOME", "")  # before a test changes it


def launch(playwright):
    shell = UNPACKED / "usr/lib/chromium/chromium-headless-shell"
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    program = str(shell) if shell.exists() else next(filter(None, found), None)
    environment = os.environ | {"HOME": _HOME}
    if shell.exists():
        folders = [*UNPACKED.glob("**/lib/*-linux-gnu*"), *UNPACKED.glob("usr/lib/*/pulseaudio")]
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(map(str, folders))
        environment["XDG_DATA_HOME"] = str(UNPACKED / "usr/share")  # for its fonts
        if not os.path.exists("/etc/fonts/fonts.conf"):
            environment["FONTCONFIG_PATH"] = str(UNPACKED / "etc/fonts")
    try:
        return playwright.chromium.launch(executable_path=program, env=environment)
    except Error as error:
        if program:
            raise
        return tools.unavailable(f"Chromium ({error.message.splitlines()[0]})")
