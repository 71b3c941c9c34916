import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import pg from "pg";

const CLIENTS = 12;

async function connect(t) {
  const client = new pg.Client();
  await client.connect();
  t.after(() => client.end());
  return client;
}

async function value(client, query) {
  return Object.values((await client.query(query)).rows[0])[0];
}

test("clients keep their settings, and different statements of one name", async (t) => {
  const clients = await Promise.all(Array.from({ length: CLIENTS }, () => connect(t)));
  await Promise.all(clients.map((client, n) => client.query(`SET app.tenant = ${n}`)));
  for (let step = 0; step < 20; step++) {
    const seen = await Promise.all(
      clients.map((client, n) =>
        value(client, {
          name: "mine",
          text: `SELECT current_setting('app.tenant')::int + ${n * 100} + $1`,
          values: [step],
        }),
      ),
    );
    assert.deepEqual(seen, clients.map((_, n) => n * 101 + step));
  }
});

test("a pool's transactions commit or roll back whole", async (t) => {
  const pool = new pg.Pool();
  t.after(() => pool.end());
  await pool.query("CREATE TABLE ledger (n int CHECK (n % 5 <> 0))");
  const outcomes = await Promise.allSettled(
    Array.from({ length: 100 }, async (_, n) => {
      const client = await pool.connect();
      try {
        await client.query("BEGIN");
        await client.query("INSERT INTO ledger VALUES (1)");
        await client.query({ name: "add", text: "INSERT INTO ledger VALUES ($1)", values: [n] });
      } finally {
        await client.query("COMMIT");
        client.release();
      }
    }),
  );
  const errors = outcomes.filter((outcome) => outcome.reason).map(({ reason }) => reason.code);
  assert.deepEqual(errors, Array(20).fill("23514"));
  assert.equal(await value(pool, "SELECT count(*)::int FROM ledger"), 160);
});

test("a result comes whole when it is fetched a few rows at a time", async (t) => {
  const client = await connect(t);
  const { rows } = await client.query({ text: "SELECT generate_series(1, 1000)", rows: 64 });
  assert.equal(rows.length, 1000);
});

test("a session lock is held until its client unlocks it", async (t) => {
  const [holder, other] = [await connect(t), await connect(t)];
  await holder.query("SELECT pg_advisory_lock($1)", [7]);
  for (let attempt = 0; attempt < 8; attempt++) {
    assert.equal(await value(other, "SELECT pg_try_advisory_lock(7)"), false);
  }
  assert.equal(await value(holder, "SELECT pg_advisory_unlock(7)"), true);
  assert.equal(await value(other, "SELECT pg_try_advisory_lock(7)"), true);
});

test("a listener hears notifications", async (t) => {
  const listener = await connect(t);
  await listener.query("LISTEN jobs");
  const heard = once(listener, "notification");
  await (await connect(t)).query("NOTIFY jobs, 'hello'");
  assert.equal((await heard)[0].payload, "hello");
});
