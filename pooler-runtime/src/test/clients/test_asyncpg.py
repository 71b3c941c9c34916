import asyncio
import unittest

import asyncpg

CLIENTS = 12


class AsyncpgTest(unittest.IsolatedAsyncioTestCase):
    async def connect(self):
        connection = await asyncpg.connect()
        self.addAsyncCleanup(connection.close)
        return connection

    async def test_its_pool_keeps_clients_apart_and_resets_them(self):
        together = asyncio.Barrier(CLIENTS)

        async def client(pool, number):
            for _ in range(5):
                async with pool.acquire() as connection:
                    self.assertEqual(await connection.fetchval("SHOW statement_timeout"), "0")
                    await connection.execute(f"SET statement_timeout = '{100 + number}001ms'")
                    await together.wait()
                    for step in range(5):
                        row = await connection.fetchrow("SELECT current_setting('statement_timeout'), $1::int", step)
                        self.assertEqual(tuple(row), (f"{100 + number}001ms", step))

        async with asyncpg.create_pool(min_size=CLIENTS, max_size=CLIENTS) as pool:
            await asyncio.gather(*(client(pool, number) for number in range(CLIENTS)))

    async def test_many_clients_look_up_a_custom_type_at_once(self):
        connections = [await self.connect() for _ in range(CLIENTS)]
        await connections[0].execute("CREATE TYPE mood AS ENUM ('sad', 'glad')")
        moods = await asyncio.gather(*(c.fetchval("SELECT $1::mood[]", ["glad"]) for c in connections))
        self.assertEqual(moods, [["glad"]] * CLIENTS)
        self.assertEqual(await connections[0].fetchval("SHOW jit"), "on")

    async def test_cached_statements_recover_from_a_schema_change(self):
        connection, other = await self.connect(), await self.connect()
        await other.execute("CREATE TABLE growing AS SELECT 1 AS a")
        for _ in range(8):
            self.assertEqual(tuple(await connection.fetchrow("SELECT * FROM growing")), (1,))
        await other.execute("ALTER TABLE growing ADD b int DEFAULT 2")
        for _ in range(8):
            self.assertEqual(tuple(await connection.fetchrow("SELECT * FROM growing")), (1, 2))

    async def test_bulk_writes_and_cursors_work(self):
        connection = await self.connect()
        await connection.execute("CREATE TABLE bulk (n int)")
        await connection.executemany("INSERT INTO bulk VALUES ($1)", [(n,) for n in range(5000)])
        await connection.copy_records_to_table("bulk", records=[(n,) for n in range(5000, 10000)])
        async with connection.transaction():
            rows = [row["n"] async for row in connection.cursor("SELECT n FROM bulk ORDER BY n")]
        self.assertEqual(rows, list(range(10000)))

    async def test_a_timeout_cancels_the_statement_and_the_connection_goes_on(self):
        connection = await self.connect()
        with self.assertRaises(TimeoutError):
            await connection.fetchval("SELECT pg_sleep(200)", timeout=0.5)
        self.assertEqual(await asyncio.wait_for(connection.fetchval("SELECT 1"), 60), 1)

    async def test_a_listener_hears_notifications(self):
        listener, heard = await self.connect(), asyncio.Queue()
        await listener.add_listener("events", lambda *arguments: heard.put_nowait(arguments[-1]))
        await (await self.connect()).execute("SELECT pg_notify('events', $1)", "hello")
        self.assertEqual(await asyncio.wait_for(heard.get(), 60), "hello")
