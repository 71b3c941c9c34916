"""The rows of the throughput table, with the goal for each."""

from dataclasses import dataclass
from enum import Enum

from rig import SCALE
from targets import POOL_SIZE, Route


@dataclass(frozen=True)
class Goal:
    """pgweir's figure must be this many times that of the peer named, or else of the best peer."""

    times: float
    peer: str | None = None


class Copy(Enum):
    IN = "COPY sink FROM STDIN"
    OUT = "COPY wide TO STDOUT"


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    clients: int
    work: tuple[tuple[int, str], ...] | Copy
    """pgbench scripts with their weights, or a COPY of 1 MB."""
    throughput: Goal | None = None
    per_cpu: Goal | None = None
    protocol: str = "simple"
    route: Route = Route.TRANSACTION
    tls: bool = False
    logs_in: bool = False
    """Whether each transaction makes a new connection, with SCRAM."""
    has_stragglers: bool = False
    """Whether only the first script's latency counts; its p99 must be no worse than PgBouncer's."""
    locks_a_partition: bool = False


ACCOUNT = f"\\set aid random(1, {SCALE * 100_000})\n"
CUSTOMER = "\\set id random(1, 20000)\n"
POINT_READ = ACCOUNT + "SELECT abalance FROM pgbench_accounts WHERE aid = :aid;"
READS = ((1, POINT_READ),)
LARGE = ((1, "SELECT id, payload FROM wide;"),)

# pgbench's own -N.
WRITE = f"""{ACCOUNT}\\set bid random(1, {SCALE})
\\set tid random(1, {SCALE * 10})
\\set delta random(-5000, 5000)
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;
SELECT abalance FROM pgbench_accounts WHERE aid = :aid;
INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) VALUES (:tid, :bid, :aid, :delta, CURRENT_TIMESTAMP);
END;"""

APPLICATION = (
    (40, POINT_READ),
    (25, CUSTOMER + "SELECT name, email FROM customers WHERE id = :id;"),
    (15, CUSTOMER + "SELECT id, cents, placed FROM orders WHERE customer = :id ORDER BY id DESC LIMIT 5;"),
    (10, CUSTOMER + "SELECT c.name, o.cents FROM orders o JOIN customers c ON c.id = o.customer WHERE o.id = :id;"),
    (5, ACCOUNT + "UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid;"),
    (5, CUSTOMER + "INSERT INTO orders (customer, cents) VALUES (:id + 20000, 100);"),
)

TENANT = f"""{CUSTOMER}BEGIN;
SELECT set_config('app.tenant', (:id % 100)::text, true);
SELECT name FROM customers WHERE id = :id AND tenant = current_setting('app.tenant')::int;
COMMIT;"""

API = (
    (2, CUSTOMER + "SELECT to_jsonb(c) FROM customers c WHERE lower(email) = 'c' || :id || '@example.com';"),
    (1, CUSTOMER + "SELECT orders, cents, now() FROM spending WHERE customer = :id;"),
    (1, CUSTOMER + "SELECT id, name, profile FROM customers WHERE id >= :id ORDER BY id LIMIT 25;"),
)

PIPELINE = f"""{CUSTOMER}\\startpipeline
SELECT name FROM customers WHERE id = :id;
SELECT cents FROM orders WHERE id = :id;
SELECT abalance FROM pgbench_accounts WHERE aid = :id;
\\endpipeline"""


def range_read(rows: int) -> str:
    return f"""{ACCOUNT}\\set last :aid + {rows - 1}
SELECT sum(abalance) FROM pgbench_accounts WHERE aid BETWEEN :aid AND :last;"""


def part_read(first: int) -> str:
    return f"\\set id random({first}, {first + 999})\nSELECT value FROM parts WHERE id = :id;"


BULK = Goal(1.1), Goal(2.0, "PgBouncer")
TWICE = Goal(2.0), Goal(2.0)
ALONE = Goal(0.95), Goal(0.85)

WORKLOADS = [
    Workload("reads-simple", "Point reads, simple", 1000, READS, *TWICE),
    Workload("reads-extended", "Point reads, extended", 1000, READS, *TWICE, protocol="extended"),
    Workload("reads-prepared", "Point reads, prepared", 1000, READS, *TWICE, protocol="prepared"),
    Workload("reads-100", "Point reads, simple", 100, READS, Goal(1.5), Goal(1.5)),
    Workload("mix", "An application's mix", 500, APPLICATION, Goal(1.3), Goal(1.3), protocol="extended"),
    Workload("large", "1 MB results", 4, LARGE, *BULK),
    Workload("copy-in", "COPY in, 1 MB", 4, Copy.IN, *BULK),
    Workload("copy-out", "COPY out, 1 MB", 4, Copy.OUT, *BULK),
    Workload("writes", "Write transactions", 100, ((1, WRITE),), Goal(1.0), Goal(0.95)),
    Workload("one-client", "Point reads, simple", 1, READS, *ALONE),
    Workload("session", "Point reads, session mode", POOL_SIZE, READS, *ALONE, route=Route.SESSION),
    Workload("logins", "SCRAM login and a read", 8, READS, Goal(1.0), logs_in=True),
    Workload("tls-reads", "TLS point reads", 1000, READS, Goal(2.0, "PgBouncer"), tls=True),
    Workload("tls-large", "TLS 1 MB results", 4, LARGE, Goal(1.1, "PgBouncer"), tls=True),
    Workload("tls-logins", "TLS and SCRAM login and a read", 8, READS, Goal(1.5, "PgBouncer"), tls=True, logs_in=True),
    Workload("delayed", "Point reads, 1 ms to PostgreSQL", 100, READS, route=Route.DELAYED),
    Workload("slow-sleep", "Reads beside 1% that sleep 20 ms", 100,
             ((99, POINT_READ), (1, "SELECT pg_sleep(0.02);")), has_stragglers=True),
    Workload("slow-same-shape", "Reads beside 1% slow, of one shape", 100,
             ((99, range_read(1)), (1, range_read(30_000))), has_stragglers=True),
    Workload("slow-locked", "Reads beside 1% lock-blocked, of one shape", 100,
             ((99, part_read(1)), (1, part_read(1001))), has_stragglers=True, locks_a_partition=True),
    # These three check that tuning carries over. Do not tune against them.
    Workload("unseen-tenant", "Transactions with a local setting", 200, ((1, TENANT),)),
    Workload("unseen-api", "JSON, a view and pages, prepared", 300, API, protocol="prepared"),
    Workload("unseen-pipeline", "Pipelines of three reads", 200, ((1, PIPELINE),), protocol="extended"),
]  # fmt: skip
