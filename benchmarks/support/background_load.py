"""Keep the machine unevenly busy, as other jobs do on a shared runner."""

import contextlib
import multiprocessing
import os
import random
import time

WORKERS = len(os.sched_getaffinity(0)) + 1
MEAN_PERIOD_S = 2
_COPIED_BYTES = 8 << 20


def _work(seed, parent):
    """Copy memory and rest by turns, each for a random time."""
    periods, source, target = random.Random(seed), bytes(_COPIED_BYTES), bytearray(_COPIED_BYTES)
    while os.getppid() == parent:
        until_s = time.monotonic() + periods.expovariate(1 / MEAN_PERIOD_S)
        while time.monotonic() < until_s:
            target[:] = source
        time.sleep(periods.expovariate(1 / MEAN_PERIOD_S))


@contextlib.contextmanager
def running(seed):
    workers = [
        multiprocessing.get_context("fork").Process(target=_work, args=(f"{seed}-{n}", os.getpid()))
        for n in range(WORKERS)
    ]
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
