"""The columns of the table. Each pooler keeps its defaults, but for the pool, logins and logging."""

import re
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from enum import Enum
from pathlib import Path

from rig import DATABASE, SCRAM_USER, USER, Rig, free_port, is_listening, wait_until
from wire import HOST

POOL_SIZE = 10
MOST_CLIENTS = 20_000


class Route(Enum):
    """A way through a pooler to the one database. The value is its name on the pooler."""

    TRANSACTION = DATABASE
    SESSION = "bench_session"
    DELAYED = "bench_delayed"

    def server_port(self, rig: Rig) -> int:
        return rig.relay_port if self is Route.DELAYED else rig.port

    @property
    def mode(self) -> str:
        return "session" if self is Route.SESSION else "transaction"


def pool_name(number: int) -> str:
    return f"pool_{number}"


def first_version_in(command: list[str | Path]) -> str:
    output = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    version = re.search(r"\d+\.\d+[\w.-]*", output.stdout)
    return version.group() if version else "(version unknown)"


class Target(ABC):
    name: str

    def __init__(self, rig: Rig) -> None:
        self.rig = rig

    @abstractmethod
    def running(self) -> AbstractContextManager[None]: ...

    @abstractmethod
    def address(self, route: Route) -> tuple[int, str]:
        """The port and database to connect to."""

    @abstractmethod
    def version(self) -> str: ...


class Direct(Target):
    name = "Direct"

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()

    def address(self, route: Route) -> tuple[int, str]:
        return route.server_port(self.rig), DATABASE

    def version(self) -> str:
        return "PostgreSQL " + first_version_in([self.rig.bin / "postgres", "--version"])


class Pooler(Target):
    refuses_root = False
    merges_pools = False
    """Whether names for one database share their servers, which rules out the rows with many pools."""
    rest_seconds = 1
    """How long it rests before its memory is read."""

    def __init__(self, rig: Rig, program: Path) -> None:
        super().__init__(rig)
        self.program = program
        self.port = 0
        self.pid = 0
        self.start_seconds = 0.0

    @abstractmethod
    def configure(self, pools: int) -> Path:
        """Writes a configuration with every Route, and with as many further pools."""

    @contextmanager
    def running(self, pools: int = 0) -> Iterator[None]:
        self.port = free_port()
        command = [self.program, self.configure(pools)]
        launched = time.monotonic()
        with self.rig.process(self.name, command, as_owner=self.refuses_root) as process:
            wait_until(lambda: is_listening(self.port), process, self.rig.log(self.name))
            self.start_seconds = time.monotonic() - launched
            self.pid = process.pid
            yield

    def address(self, route: Route) -> tuple[int, str]:
        return self.port, route.value

    def version(self) -> str:
        return f"{self.name} {first_version_in([self.program, '--version'])}"

    def cpu_seconds(self) -> float:
        """User and system time of all threads. This is the clock id that clock_getcpuclockid gives."""
        return time.clock_gettime((~self.pid << 3) | 2)

    def resident_mb(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.pid}/status").read_text(encoding="utf-8")
        resident = re.search(field + r":\s+(\d+)", status)
        if resident is None:
            raise ProcessLookupError(f"{self.name} has ended")
        return round(int(resident.group(1)) / 1024, 1)


class PgBouncer(Pooler):
    name = "PgBouncer"
    refuses_root = True

    def further_settings(self) -> list[str]:
        return []

    def configure(self, pools: int) -> Path:
        rig = self.rig
        entries = [(route.value, route) for route in Route]
        entries += [(pool_name(number), Route.TRANSACTION) for number in range(pools)]
        users = rig.write("users.txt", f'"{USER}" ""\n"{SCRAM_USER}" "{rig.scram_secret}"\n')
        lines = [
            "[databases]",
            *(
                f"{name} = host={HOST} port={route.server_port(rig)} dbname={DATABASE} pool_mode={route.mode}"
                for name, route in entries
            ),
            "[pgbouncer]",
            f"listen_addr = {HOST}",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = hba",
            f"auth_hba_file = {rig.hba}",
            f"auth_file = {users}",
            f"default_pool_size = {POOL_SIZE}",
            f"max_client_conn = {MOST_CLIENTS}",
            "client_tls_sslmode = allow",
            f"client_tls_cert_file = {rig.certificate}",
            f"client_tls_key_file = {rig.key}",
            "server_tls_sslmode = disable",
            "log_connections = 0",
            "log_disconnections = 0",
            *self.further_settings(),
        ]
        return rig.write(f"{self.name}.ini", "\n".join(lines) + "\n")


class Pgweir(PgBouncer):
    """Reads the very file that PgBouncer gets."""

    name = "pgweir"
    refuses_root = False
    rest_seconds = 10  # A JVM hands back its compiler's scratch memory some seconds after use.

    def __init__(self, rig: Rig, program: Path, settings: list[str]) -> None:
        super().__init__(rig, program)
        self.settings = settings

    def further_settings(self) -> list[str]:
        return self.settings


class Odyssey(Pooler):
    name = "Odyssey"
    merges_pools = True

    def configure(self, pools: int) -> Path:
        rig = self.rig
        scram = f"""user "{SCRAM_USER}" {{
            authentication "scram-sha-256"
            password "{rig.scram_secret}"
            storage_password "{rig.password}"
            {self._pool(Route.TRANSACTION)} }}"""
        sections = [
            f"""log_format "%t %l %m\\n"
            log_to_stdout yes
            log_session no
            log_stats no
            locks_dir "{rig.folder}"
            listen {{ host "{HOST}" port {self.port} tls "allow"
                      tls_cert_file "{rig.certificate}" tls_key_file "{rig.key}" }}"""
        ]
        for route in Route:
            database = "default" if route is Route.TRANSACTION else f'"{route.value}"'
            sections.append(
                f"""storage "{route.value}" {{ type "remote" host "{HOST}" port {route.server_port(rig)} }}
                database {database} {{
                    user "{USER}" {{ authentication "none" {self._pool(route)} }}
                    {scram if route is Route.TRANSACTION else ""} }}"""
            )
        return rig.write("odyssey.conf", "\n".join(sections) + "\n")

    @staticmethod
    def _pool(route: Route) -> str:
        # As in PgBouncer, only session mode resets a server between clients.
        session = route is Route.SESSION
        return f"""storage "{route.value}" storage_db "{DATABASE}" pool "{route.mode}" pool_size {POOL_SIZE}
            pool_discard {"yes" if session else "no"}
            pool_reserve_prepared_statement {"no" if session else "yes"}"""
