"""What every run stands on: a scratch folder, a certificate, PostgreSQL and the delaying relay."""

import os
import pwd
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from wire import HOST, Connection

HERE = Path(__file__).resolve().parent
DATABASE = "bench"
USER = "bench"
SCRAM_USER = "bench_scram"
SCALE = 10

# The disk is kept out of the figures. The direct column needs a backend for each client.
POSTGRES_SETTINGS = [
    f"listen_addresses={HOST}", "unix_socket_directories=", "max_connections=1200",
    "shared_buffers=512MB", "max_wal_size=4GB", "fsync=off", "autovacuum=off", "ssl=on",
]  # fmt: skip

Command = Sequence[str | Path]


class BenchError(Exception):
    """A run failed; the message says why."""


def newest_postgres() -> Path:
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda p: float(p.parts[-3]))
    initdb = found[-1] if found else shutil.which("initdb")
    if initdb is None:
        raise BenchError("PostgreSQL is not installed; name its bin folder with --postgres")
    return Path(initdb).resolve().parent


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def last_lines(log: Path) -> str:
    return " / ".join(log.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-3:])


def wait_until(ready: Callable[[], object], process: subprocess.Popen[bytes], log: Path) -> None:
    """Polls until `ready` returns something true rather than raising OSError."""
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if ready():
                return
        except OSError:
            pass
        time.sleep(0.005)
    raise BenchError(f"{log.stem} did not get going: {last_lines(log)}")


def is_listening(port: int) -> bool:
    with socket.create_connection((HOST, port), 1):
        return True


class Rig:
    def __init__(self, postgres: Path) -> None:
        self.bin = postgres.resolve()
        self.port = free_port()
        self.relay_port = free_port()
        self.password = secrets.token_hex(16)
        self.scram_secret = ""
        # PostgreSQL and PgBouncer refuse to run as root.
        self.owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="pgweir-bench-"))
        self.certificate = self.folder / "tls.crt"
        self.key = self.folder / "tls.key"
        self.hba = self.folder / "hba.conf"
        # The user's own libpq settings and files must not reach the runs.
        self.environment = {k: v for k, v in os.environ.items() if not re.match("PG(?!WEIR)", k)}
        self.environment["HOME"] = str(self.folder)

    def connect(self, database: str = DATABASE) -> Connection:
        return Connection(self.port, USER, database)

    def sql(self, sql: str, database: str = DATABASE) -> str:
        with closing(self.connect(database)) as connection:
            return connection.run(sql)

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text, encoding="utf-8")
        (self.folder / name).chmod(0o644)  # The folder itself is private.
        return self.folder / name

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    @contextmanager
    def process(
        self, name: str, command: Command, *, as_owner: bool, stop: int = signal.SIGKILL
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Runs a program for the length of the block, with its output in `log(name)`."""
        owner = self.owner if as_owner else None
        try:
            with self.log(name).open("wb") as log:
                process = subprocess.Popen(
                    command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                    user=owner.pw_uid if owner else None, group=owner.pw_gid if owner else None,
                    extra_groups=[] if owner else None, env=self.environment,
                )  # fmt: skip
        except OSError as error:
            raise BenchError(f"cannot start {command[0]}: {error.strerror}") from error
        try:
            yield process
        finally:
            process.send_signal(stop)
            process.wait()

    def call(self, name: str, command: Command) -> str:
        with self.process(name, command, as_owner=True) as process:
            if process.wait() != 0:
                raise BenchError(f"{name} failed: {last_lines(self.log(name))}")
        return self.log(name).read_text(encoding="utf-8")

    @contextmanager
    def running(self) -> Iterator["Rig"]:
        try:
            self._prepare()
            settings = [*POSTGRES_SETTINGS, f"port={self.port}", f"hba_file={self.hba}",
                        f"ssl_cert_file={self.certificate}", f"ssl_key_file={self.key}"]  # fmt: skip
            postgres: Command = [self.bin / "postgres", "-D", "data", *(f"--{s}" for s in settings)]
            relay: Command = [sys.executable, "-B", HERE / "relay.py", str(self.relay_port), str(self.port)]
            with (
                self.process("postgres", postgres, as_owner=True, stop=signal.SIGQUIT) as server,
                self.process("relay", relay, as_owner=False),
            ):
                wait_until(lambda: self.sql("SELECT 1", "postgres"), server, self.log("postgres"))
                self._fill()
                yield self
        finally:
            shutil.rmtree(self.folder)

    def _prepare(self) -> None:
        if self.owner:
            os.chown(self.folder, self.owner.pw_uid, self.owner.pw_gid)
        self.write(self.hba.name, f"host all {USER} {HOST}/32 trust\n"
                                  f"host all {SCRAM_USER} {HOST}/32 scram-sha-256\n")  # fmt: skip
        self.call("openssl", ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2",
                              "-subj", "/CN=localhost", "-keyout", self.key, "-out", self.certificate])  # fmt: skip
        self.call("initdb", [self.bin / "initdb", "-D", "data", "-U", USER, "-E", "UTF8", "--no-locale", "-N"])

    def _fill(self) -> None:
        self.sql(f"CREATE DATABASE {DATABASE}", "postgres")
        self.call("pgbench", [self.bin / "pgbench", "-h", HOST, "-p", str(self.port), "-U", USER,
                              "-i", "-I", "dtGp", "-s", str(SCALE), "-F", "90", DATABASE])  # fmt: skip
        self.sql((HERE / "schema.sql").read_text(encoding="utf-8"))
        self.sql("VACUUM ANALYZE")
        self.sql(f"CREATE ROLE {SCRAM_USER} LOGIN PASSWORD '{self.password}' IN ROLE pg_read_all_data")
        self.scram_secret = self.sql(f"SELECT rolpassword FROM pg_authid WHERE rolname = '{SCRAM_USER}'")
        self.sql("CHECKPOINT")
