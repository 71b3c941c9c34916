"""A small PostgreSQL client, for what pgbench cannot do. It logs in by trust only."""

import socket
import struct

HOST = "127.0.0.1"
READY = b"Z\0\0\0\5I"
TIMEOUT_SECONDS = 120


class WireError(OSError):
    """The server refused a request, or hung up."""


def message(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!I", len(body) + 4) + body


def startup_message(user: str, database: str) -> bytes:
    return message(b"", f"\0\3\0\0user\0{user}\0database\0{database}\0\0".encode())


def query_message(sql: str) -> bytes:
    return message(b"Q", sql.encode() + b"\0")


class Connection:
    def __init__(self, port: int, user: str, database: str) -> None:
        self.socket = socket.create_connection((HOST, port), TIMEOUT_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.sendall(startup_message(user, database))
        self.read_until(b"Z")

    def close(self) -> None:
        self.socket.close()

    def run(self, sql: str) -> str:
        """Returns the first value of the last row, if there is one."""
        self.socket.sendall(query_message(sql))
        return self.read_until(b"Z")

    def read_until(self, last: bytes) -> str:
        """Reads up to a message of the given type, after which the server must fall silent."""
        value = ""
        pending = b""
        while True:
            while len(pending) < 5 or len(pending) <= int.from_bytes(pending[1:5]):
                chunk = self.socket.recv(8192)
                if not chunk:
                    raise WireError("the server closed the connection")
                pending += chunk
            end = 1 + int.from_bytes(pending[1:5])
            kind, body, pending = pending[:1], pending[5:end], pending[end:]
            if kind == b"E":
                raise WireError(next(f[1:].decode() for f in body.split(b"\0") if f.startswith(b"M")))
            if kind == b"D":
                value = body[6 : 6 + int.from_bytes(body[2:6], signed=True)].decode()
            if kind == last:
                return value

    def drain(self, buffer: bytearray) -> bytes:
        """Reads a large reply without parsing it, and returns its last bytes.

        Python would be the bottleneck otherwise. The data must not contain READY.
        """
        tail = b""
        while not tail.endswith(READY):
            count = self.socket.recv_into(buffer)
            if count == 0:
                raise WireError("the server closed the connection")
            tail = (tail + buffer[max(0, count - 256) : count])[-256:]
        return tail
