"""The real command on a pseudo-terminal, with someone typing."""

import fcntl
import os
import pty
import select
import termios

from tests.support import tools


def converse(lab, args, answers):
    """`answers` are pairs of a prompt and what to type. Returns the exit code and the screen."""
    ours, theirs = pty.openpty()
    process = lab.start(
        *args,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    screen = ""

    def read():
        nonlocal screen
        while select.select([ours], [], [], 0)[0]:
            screen += os.read(ours, 65536).decode(errors="replace")
        return screen

    try:
        seen = 0
        for prompt, answer in answers:
            tools.wait_for(
                lambda p=prompt, s=seen: process.poll() is not None or p in read()[s:], prompt
            )
            assert prompt in read()[seen:], screen
            seen = len(screen)
            os.write(ours, f"{answer}\n".encode())
        tools.wait_for(lambda: (read(), process.poll())[1] is not None, "the command to end")
        return process.returncode, read()
    finally:
        os.close(ours)
        os.close(theirs)
