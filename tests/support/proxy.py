"""A TCP proxy on loopback whose link can be stalled or cut."""

import socket
import threading
from contextlib import suppress


class Proxy:
    """`with Proxy(server.port) as proxy:` and connect to `proxy.port`. It runs on threads of its own."""

    def __init__(self, upstream_port):
        self._upstream = ("127.0.0.1", upstream_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets = set()
        self._requests_flow = threading.Event()
        self._replies_flow = threading.Event()
        self.resume()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)
        self.cut()
        self.resume()

    def stall(self):
        """Nothing passes, and nothing is closed or refused, as when a cable is pulled."""
        self._requests_flow.clear()
        self._replies_flow.clear()

    def stall_replies(self):
        """The server gets what is sent, but its answers are held back."""
        self._replies_flow.clear()

    def refuse(self):
        """Hangs up on every connection, old and new, as when the server is down."""
        self._refusing = True
        self.cut()

    def resume(self):
        self._refusing = False
        self._requests_flow.set()
        self._replies_flow.set()

    def cut(self):
        """Closes every connection, and loses what was held back."""
        for end in list(self._sockets):
            _hang_up(end)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                if self._refusing:
                    _hang_up(client)
                    continue
                server = socket.socket()
                self._sockets |= {client, server}
                server.connect_ex(self._upstream)
                for route in ((client, server, self._requests_flow), (server, client, self._replies_flow)):
                    threading.Thread(target=self._pump, args=route, daemon=True).start()

    def _pump(self, source, target, flows):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                flows.wait()
                target.sendall(data)
            flows.wait()
        for end in (source, target):
            _hang_up(end)
            self._sockets.discard(end)


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
