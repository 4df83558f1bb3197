"""Just enough of SQL Server's protocol, TDS, for the real driver to sign in and read. It runs no SQL."""

import socket
import ssl
import struct
import threading
from contextlib import suppress
from select import select

SILENCE, HANG_UP = object(), object()
LATIN1 = "0904d00034"
_ATTENTION, _TRANSACTION, _LOGIN, _PRELOGIN = 6, 14, 16, 18
_TRANSACTION_STEPS = {5: "begin", 7: "commit", 8: "rollback"}
_PACKET_ROOM = 4088


def done(status=0, rows=0):
    return struct.pack("<BHHQ", 0xFD, status, 0xC5, rows)


def changed(rows, more=False):
    return done(0x10 | more, rows)


def error(number, text, severity=16):
    message = struct.pack("<IBBH", number, 1, severity, len(text)) + _wide(text)
    return _token(0xAA, message + _name("db") + _name("") + bytes(4)) + done(2)


def columns(*types):
    """Each type is its TYPE_INFO, in hexadecimal."""
    described = (bytes(4) + b"\1\0" + bytes.fromhex(kind) + _name(f"c{index}") for index, kind in enumerate(types))
    return struct.pack("<BH", 0x81, len(types)) + b"".join(described)


def row(*cells):
    return b"\xd1" + b"".join(cells)


def cell(data, length="B"):
    return struct.pack(f"<{length}", len(data)) + data


def long_cell(data):
    return struct.pack("<Q", len(data)) + cell(data, "I") + bytes(4)


def table(*rows):
    """A whole result, of text and integers."""
    is_text = [any(isinstance(value, str) for value in column) for column in zip(*rows, strict=True)]

    def encoded(value, text):
        if text:
            return b"\xff\xff" if value is None else cell(_wide(value), "H")
        return cell(b"" if value is None else struct.pack("<q", value))

    head = columns(*(f"e7401f{LATIN1}" if text else "2608" for text in is_text))
    return head + b"".join(row(*map(encoded, values, is_text)) for values in rows) + done()


def _wide(text):
    return text.encode("utf-16-le")


def _name(text):
    return bytes([len(text)]) + _wide(text)


def _token(kind, body):
    return bytes([kind]) + cell(body, "H")


class TdsServer:
    """`replies` maps a part of a statement, or "login" or "commit", to the tokens that answer it.

    A reply may also be `SILENCE`, `HANG_UP`, or an iterator of tokens, which goes on until it is cancelled.
    `heard` has each statement, with its parameters as noise after it, and "cancel", "commit" and "rollback".
    """

    def __init__(self, identity=None):
        self.replies, self.heard, self.logins = {}, [], []
        self._tls = identity and ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        if identity:
            self._tls.maximum_version = ssl.TLSVersion.TLSv1_2
            self._tls.load_cert_chain(identity.cert, identity.key)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"sqlserver://reader@127.0.0.1:{self.port}/Plant"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[_Wire(self._listener.accept()[0])], daemon=True).start()

    def _serve(self, wire):
        with wire.socket, suppress(OSError):
            wire.receive()
            version_and_encryption = struct.pack(">BHHBHHB", 0, 11, 6, 1, 17, 1, 0xFF) + b"\x10\0\0\0\0\0"
            wire.send(version_and_encryption + (b"\3" if self._tls else b"\2"))
            if self._tls:
                wire.encrypt(self._tls)
            while (reply := self._reply(*wire.receive())) is not HANG_UP:
                if isinstance(reply, bytes):
                    wire.send(reply)
                elif reply is not SILENCE:
                    while not select([wire.socket], [], [], 0)[0]:
                        wire.send(next(reply), last=False)
                    wire.send(done(2))

    def _reply(self, kind, body):
        if kind == _LOGIN:
            self.logins.append(_login(body))
            collation = _token(0xE3, b"\7" + cell(bytes.fromhex(LATIN1)) + b"\0")
            accepted = _token(0xAD, b"\1\x74\0\0\4" + _name("Microsoft SQL Server") + b"\x10\0\0\0")
            return self.replies.get("login", collation + accepted + done())
        if kind == _ATTENTION:
            self.heard.append("cancel")
            return done(0x20)
        request = body[int.from_bytes(body[:4], "little") :]
        if kind == _TRANSACTION:
            return self._transaction(_TRANSACTION_STEPS[request[0]], then_begin=request[3])
        text = request.replace(b"\0", b"").decode("latin-1")
        self.heard.append(text)
        nothing = columns("2608") * text.lstrip().startswith("SELECT") + done()
        return next((reply for part, reply in self.replies.items() if part in text), nothing)

    def _transaction(self, step, then_begin):
        descriptor = cell(b"plantgat")
        begun = _token(0xE3, b"\x08" + descriptor + b"\0")
        if step == "begin":
            return begun + done()
        self.heard.append(step)
        ended = _token(0xE3, (b"\x09\0" if step == "commit" else b"\x0a\0") + descriptor)
        return self.replies.get(step, ended + begun * then_begin + done())


def _login(body):
    def field(at):
        start, length = struct.unpack_from("<HH", body, at)
        return body[start : start + 2 * length]

    password = bytes((byte ^ 0xA5) >> 4 | (byte ^ 0xA5) << 4 & 0xFF for byte in field(44))
    return tuple(data.decode("utf-16-le") for data in (field(40), password, field(68)))


class _Wire:
    def __init__(self, link):
        self.socket = link
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._tls, self._incoming, self._outgoing = None, ssl.MemoryBIO(), ssl.MemoryBIO()

    def encrypt(self, context):
        """The handshake travels inside packets. After it, packets travel inside TLS."""
        tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        while not self._tls:
            self._incoming.write(self.receive()[1])
            finished = None
            with suppress(ssl.SSLWantReadError):
                tls.do_handshake()
                finished = tls
            self.send(self._outgoing.read(), kind=_PRELOGIN)
            self._tls = finished

    def receive(self):
        body, last = b"", False
        while not last:
            kind, status, size = struct.unpack(">BBH4x", self._read(8))
            body, last = body + self._read(size - 8), status & 1
        return kind, body

    def send(self, body, kind=4, last=True):
        for start in range(0, len(body), _PACKET_ROOM):
            part = body[start : start + _PACKET_ROOM]
            packet = struct.pack(">BBH4x", kind, last and start + _PACKET_ROOM >= len(body), len(part) + 8) + part
            if self._tls:
                self._tls.write(packet)
                packet = self._outgoing.read()
            self.socket.sendall(packet)

    def _read(self, size):
        data = b""
        while len(data) < size:
            try:
                part = (self._tls.read if self._tls else self.socket.recv)(size - len(data))
            except ssl.SSLWantReadError:
                self._incoming.write(more) if (more := self.socket.recv(4096)) else self._incoming.write_eof()
                continue
            if not part:
                raise ConnectionError
            data += part
        return data
