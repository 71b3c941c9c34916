"""Start-up time, and how a newly started pooler's time and memory grow with clients and pools."""

import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

from figures import Figures
from rig import DATABASE, USER, BenchError
from targets import Pooler, pool_name
from wire import Connection, WireError

QUERIES = 10_000
LONGEST_SECONDS = 120


@dataclass(frozen=True)
class Crowd:
    name: str
    title: str
    clients: int
    has_a_pool_each: bool = False


CROWDS = [
    Crowd("idle", "No client", 0),
    Crowd("clients-1000", "1,000 clients of one pool", 1_000),
    Crowd("clients-10000", "10,000 clients of one pool", 10_000),
    Crowd("pools-100", "100 pools of one client", 100, has_a_pool_each=True),
    Crowd("pools-1000", "1,000 pools of one client", 1_000, has_a_pool_each=True),
]


def measure(pooler: Pooler, crowd: Crowd) -> Figures:
    try:
        with ExitStack() as clients, pooler.running(crowd.clients if crowd.has_a_pool_each else 0):
            figures = {"start_ms": round(pooler.start_seconds * 1e3)} | serve(pooler, crowd, clients)
            time.sleep(pooler.rest_seconds)
            return figures | {"resident_mb": pooler.resident_mb()}
    except OSError as error:
        raise BenchError(str(error)) from error


def serve(pooler: Pooler, crowd: Crowd, stack: ExitStack) -> Figures:
    """The clients connect and query one after another, then take turns at further queries."""
    if crowd.clients == 0:
        return {}
    started = time.monotonic()
    deadline = started + LONGEST_SECONDS
    clients = []
    for number in range(crowd.clients):
        database = pool_name(number) if crowd.has_a_pool_each else DATABASE
        clients.append(stack.enter_context(closing(Connection(pooler.port, USER, database))))
        ask(clients[-1], number, deadline)
    connected, cpu = time.monotonic(), pooler.cpu_seconds()
    for number in range(QUERIES):
        ask(clients[number % len(clients)], number, deadline)
    return {
        "connect_s": round(connected - started, 2),
        "cpu_us": round((pooler.cpu_seconds() - cpu) / QUERIES * 1e6, 1),
    }


def ask(client: Connection, number: int, deadline: float) -> None:
    if time.monotonic() > deadline:
        raise BenchError(f"not done within {LONGEST_SECONDS} s")
    if (answer := client.run(f"SELECT {number}")) != str(number):
        raise WireError(f"SELECT {number} gave {answer}")
