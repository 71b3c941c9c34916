"""Stands for a network: relays TCP, and holds each request back for a millisecond.

Usage: relay.py LISTEN_PORT SERVER_PORT. Unlike netem it needs no privileges, but it uses some CPU.
"""

import socket
import sys
import threading
import time
from contextlib import suppress

from wire import HOST

DELAY_SECONDS = 0.001


def pump(source: socket.socket, sink: socket.socket, delay: float) -> None:
    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with suppress(OSError):
        while data := source.recv(65536):
            if delay:
                time.sleep(delay)
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def main(listen_port: int, server_port: int) -> None:
    with socket.create_server((HOST, listen_port), backlog=1024) as listener:
        while True:
            client, _ = listener.accept()
            server = socket.create_connection((HOST, server_port))
            threading.Thread(target=pump, args=(client, server, DELAY_SECONDS), daemon=True).start()
            threading.Thread(target=pump, args=(server, client, 0), daemon=True).start()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
