"""Puts one workload on one target, and measures a window after every client has connected."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import NamedTuple

from figures import Figures
from rig import SCRAM_USER, USER, BenchError, Command, Rig, last_lines, wait_until
from targets import POOL_SIZE, Pooler, Target
from wire import HOST, Connection, WireError, message, query_message
from workloads import Copy, Workload

COPY_ROWS = 10_000
COPY_CHUNK = 8192
LOCK_SECONDS = 0.02
# About ten transactions, by which a client has prepared its statements.
FIRST_LOG_BYTES = 350
# Ends pgbench even if this program is killed.
LONGEST_RUN_SECONDS = 3600


class Transaction(NamedTuple):
    ended: float
    seconds: float
    script: int


def measure(rig: Rig, target: Target, row: Workload, settle: float, seconds: float) -> Figures:
    done: list[Transaction] = []
    pooler = target if isinstance(target, Pooler) else None
    figures: Figures = {}
    try:
        rig.sql("TRUNCATE sink, pgbench_history")
        driver = copying if isinstance(row.work, Copy) else pgbench
        with in_threads([partial(lock_partition, rig)] * row.locks_a_partition), driver(rig, target, row, done):
            time.sleep(settle)
            start, cpu = time.time(), pooler.cpu_seconds() if pooler else 0
            time.sleep(seconds)
            end = time.time()
            if pooler:
                cpu = pooler.cpu_seconds() - cpu
                figures["resident_mb"] = pooler.resident_mb()
    except OSError as error:
        raise BenchError(str(error)) from error

    window = [transaction for transaction in done if start <= transaction.ended < end]
    latencies = sorted(t.seconds for t in window if t.script == 0 or not row.has_stragglers)
    if not latencies:
        raise BenchError("no transaction ended in the measured time")
    if pooler:
        figures["cpu_us"] = round(cpu / len(window) * 1e6, 2)
    return {
        "tps": round(len(window) / (end - start), 1),
        "p50_ms": round(latencies[len(latencies) // 2] * 1e3, 3),
        "p99_ms": round(latencies[len(latencies) * 99 // 100] * 1e3, 3),
    } | figures


@contextmanager
def pgbench(rig: Rig, target: Target, row: Workload, done: list[Transaction]) -> Iterator[None]:
    assert not isinstance(row.work, Copy)
    port, database = target.address(row.route)
    user = f"{SCRAM_USER} password={rig.password}" if row.logs_in else USER
    sslmode = "require" if row.tls else "disable"
    threads = min(row.clients, max(2, len(os.sched_getaffinity(0)) // 2))
    command: Command = [
        rig.bin / "pgbench", "--no-vacuum", "--log", "--log-prefix=latency", "--progress=1",
        f"--time={LONGEST_RUN_SECONDS}", f"--client={row.clients}", f"--jobs={threads}",
        f"--protocol={row.protocol}", *(["--connect"] if row.logs_in else []),
        *(f"--file={rig.write(f'{n}.sql', sql).name}@{weight}" for n, (weight, sql) in enumerate(row.work)),
        f"host={HOST} port={port} dbname={database} user={user} gssencmode=disable sslmode={sslmode}",
    ]  # fmt: skip
    output = rig.log("pgbench")

    def under_way() -> bool:
        sizes = [log.stat().st_size for log in rig.folder.glob("latency.*")]
        if len(sizes) == threads and min(sizes) > row.clients / threads * FIRST_LOG_BYTES:
            return True
        # A few slow clients take long to fill a log's buffer.
        return row.clients <= POOL_SIZE and b"progress:" in output.read_bytes()

    try:
        with rig.process("pgbench", command, as_owner=True) as process:
            wait_until(under_way, process, output)
            yield
            # pgbench's own timer is an alarm, so this ends it just as --time would.
            process.send_signal(signal.SIGALRM)
            try:
                status = process.wait(60)
            except subprocess.TimeoutExpired as error:
                raise BenchError("pgbench still waited for replies a minute after the run") from error
        if status != 0:
            lines = output.read_text(encoding="utf-8", errors="replace").splitlines()
            raise BenchError(next((line for line in lines if "error:" in line), last_lines(output)))
        for log in rig.folder.glob("latency.*"):
            for line in log.read_bytes().splitlines():
                _, _, micros, script, second, fraction = line.split()
                done.append(Transaction(int(second) + int(fraction) / 1e6, int(micros) / 1e6, int(script)))
    finally:
        for log in rig.folder.glob("latency.*"):
            log.unlink()


@contextmanager
def copying(_: Rig, target: Target, row: Workload, done: list[Transaction]) -> Iterator[None]:
    """pgbench cannot COPY."""
    assert isinstance(row.work, Copy)
    request = query_message(row.work.value)
    rows = b"".join(b"%d\t%s\n" % (number, b"x" * 96) for number in range(COPY_ROWS))
    chunks = [message(b"d", rows[at : at + COPY_CHUNK]) for at in range(0, len(rows), COPY_CHUNK)]
    upload = b"".join(chunks) + message(b"c", b"")
    port, database = target.address(row.route)

    def client(stop: threading.Event) -> None:
        buffer = bytearray(1 << 18)
        with closing(Connection(port, USER, database)) as connection:
            while not stop.is_set():
                started = time.time()
                connection.socket.sendall(request)
                if row.work is Copy.IN:
                    connection.read_until(b"G")
                    connection.socket.sendall(upload)
                if b"COPY %d\0" % COPY_ROWS not in (tail := connection.drain(buffer)):
                    raise WireError(f"COPY ended with {tail!r}")
                ended = time.time()
                done.append(Transaction(ended, ended - started, 0))

    with in_threads([client] * row.clients):
        yield


def lock_partition(rig: Rig, stop: threading.Event) -> None:
    """Keeps one partition locked for half of the time."""
    with closing(rig.connect()) as connection:
        while not stop.wait(LOCK_SECONDS):
            connection.run(f"BEGIN; LOCK TABLE locked_part; SELECT pg_sleep({LOCK_SECONDS}); COMMIT")


@contextmanager
def in_threads(tasks: list[Callable[[threading.Event], None]]) -> Iterator[None]:
    """Runs the tasks for the length of the block, then raises what any of them raised."""
    stop = threading.Event()
    with ThreadPoolExecutor(max(1, len(tasks))) as executor:
        futures = [executor.submit(task, stop) for task in tasks]
        try:
            yield
        finally:
            stop.set()
    for future in futures:
        future.result()
