"""A loopback proxy that makes a link slow, cuts it, or lets it go silent."""

import contextlib
import queue
import socket
import threading
import time


class Relay:
    def __init__(self, port, round_trip_s=0.0):
        self._target, self._round_trip_s = port, round_trip_s
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.refusing = False
        self._sockets, self._stalled = [], []
        self._ended = set()
        self._trap = None
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def is_connected(self):
        return any(each not in self._ended for each in self._sockets)

    def cut(self):
        """Both ends see the connections close."""
        _close(self._sockets)

    def stall(self):
        """Nothing more passes, and neither end is told. New connections work."""
        while self._sockets:
            self._stalled.append(self._sockets.pop())

    def after_bytes(self, count, action):
        """Once this many more have been sent to the board."""
        self._trap = [count, action]

    def close(self):
        _close([self._server])
        _close(self._sockets)
        _close(self._stalled)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(
                    target=self._join, args=self._server.accept()[:1], daemon=True
                ).start()

    def _join(self, near):
        time.sleep(self._round_trip_s)  # TCP's own handshake
        try:
            if self.refusing:
                raise ConnectionRefusedError
            far = socket.create_connection(("127.0.0.1", self._target))
        except OSError:
            near.close()
            return
        for each in (near, far):
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._sockets += [near, far]  # From here on, another thread can close them.
        for source, sink in ((near, far), (far, near)):
            on_the_way = queue.Queue(64)
            for work, *args in (
                (self._take, source, on_the_way, source is near),
                (self._give, sink, on_the_way),
            ):
                threading.Thread(target=work, args=args, daemon=True).start()

    def _take(self, source, on_the_way, to_board):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and source not in self._stalled:
                on_the_way.put((time.monotonic() + self._round_trip_s / 2, data))
                if to_board and (trap := self._trap):
                    trap[0] -= len(data)
                    if trap[0] <= 0:
                        self._trap = None
                        trap[1]()
        self._ended.add(source)
        on_the_way.put((0, b""))

    def _give(self, sink, on_the_way):
        with contextlib.suppress(OSError):
            while (item := on_the_way.get())[1] and sink not in self._stalled:
                time.sleep(max(0, item[0] - time.monotonic()))
                sink.sendall(item[1])
            if sink not in self._stalled:
                sink.shutdown(socket.SHUT_WR)


def _close(sockets):
    while sockets:
        with contextlib.suppress(OSError, IndexError), sockets.pop() as each:
            each.shutdown(socket.SHUT_RDWR)
