import os
import signal

import pytest
from hypothesis import settings

from edgebench.darknet import distro
from edgebench.darknet.cache import Cache
from edgebench.errors import InputError
from edgebench.onboard.protocol import NO_USAGE_REPORTS_VARIABLE
from edgebench.store.records.run import Origin
from tests.support import tools
from tests.support.boards import Board
from tests.support.lab import Lab, make_standin
from tests.support.sshd import Sshd

settings.register_profile(
    "seeded", derandomize=True, max_examples=150, deadline=None, database=None
)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the controllers that the tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)
os.environ[NO_USAGE_REPORTS_VARIABLE] = "1"  # Some tests import ONNX Runtime themselves.


@pytest.fixture
def lab(tmp_path, monkeypatch):
    made = Lab(tmp_path, monkeypatch)
    yield made
    for process in made.started:
        process.kill()
        process.communicate()


@pytest.fixture
def standin(lab):
    return make_standin(lab.cwd / "darknet")


@pytest.fixture
def new_sshd(tmp_path):
    servers = []

    def start(**options):
        servers.append(Sshd(tmp_path / f"sshd{len(servers)}", **options))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def server(new_sshd):
    return new_sshd()


@pytest.fixture(scope="session")
def debian_darknet():
    """The origin and tree of the distribution's darknet, downloaded once for a checkout."""
    cache = Cache(tools.PROJECT / ".tools" / "cache")
    if not cache.recall("distro"):
        try:
            version, tree = distro.fetch()
        except InputError as error:
            tools.unavailable(f"the darknet source package ({error})")
        cache.remember("distro", Origin(kind="distro", revision=version), tree)
    return cache.recall("distro")


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    server = Sshd(tmp_path_factory.mktemp("real") / "sshd")
    yield server
    server.stop()


@pytest.fixture
def real_pi(lab, shared_server, debian_darknet):
    """The board `pi`, for the distribution's darknet. Its builds last from test to test."""
    lab.add_board("pi", shared_server)
    Cache(lab.cache).remember("distro", *debian_darknet)


@pytest.fixture
def new_board(lab, standin, tmp_path):
    """Makes the board `b`, as one of the kinds in tests.support.boards."""
    board = Board(tmp_path / "board")

    def make(kind, **keys):
        kind(board)
        lab.add_board("b", board.server, python=str(board.python), sources=[str(standin)], **keys)
        return board

    yield make
    board.server.stop()
