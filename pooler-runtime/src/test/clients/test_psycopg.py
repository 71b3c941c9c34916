import io
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

import psycopg

CLIENTS = 12


def value(connection, sql, *parameters):
    return connection.execute(sql, parameters or None).fetchone()[0]


class PsycopgTest(unittest.TestCase):
    def connect(self, **options):
        connection = psycopg.connect(**options)
        self.addCleanup(connection.close)
        return connection

    def test_each_client_keeps_its_settings_and_its_automatically_prepared_statements(self):
        together = threading.Barrier(CLIENTS, timeout=90)

        def client(number):
            with psycopg.connect() as connection:
                connection.execute("SELECT set_config('app.tenant', %s, false)", [str(number)])
                connection.commit()
                for step in range(30):
                    together.wait()
                    seen = value(connection, "SELECT current_setting('app.tenant')::int + %s", step)
                    self.assertEqual(seen, number + step)
                    if step % 10 == 9:
                        connection.execute("SET app.tenant = 'undone'")
                        connection.rollback()  # psycopg then sends DEALLOCATE ALL.
                    connection.commit()

        with ThreadPoolExecutor(CLIENTS) as executor:
            list(executor.map(client, range(CLIENTS)))

    def test_more_statements_than_its_cache_holds_are_deallocated_by_name(self):
        connection = self.connect(autocommit=True)
        for number in range(connection.prepared_max + 30):
            row = connection.execute(f"SELECT {number} + %s", [1], prepare=True).fetchone()
            self.assertEqual(row, (number + 1,))

    def test_a_pipeline_stops_at_its_first_error_and_the_connection_goes_on(self):
        connection = self.connect(autocommit=True)
        connection.execute("CREATE TABLE piped (id int PRIMARY KEY)")
        connection.cursor().executemany("INSERT INTO piped VALUES (%s)", [[n] for n in range(500)])
        with self.assertRaises(psycopg.errors.UniqueViolation), connection.pipeline():
            for number in (500, 0, 501):
                connection.execute("INSERT INTO piped VALUES (%s)", [number])
        self.assertEqual(value(connection, "SELECT count(*) FROM piped"), 500)

    def test_copy_goes_both_ways_and_may_fail_half_way(self):
        connection = self.connect(autocommit=True)
        connection.execute("CREATE TABLE copied (id int, name text)")
        rows = b"".join(b"%d\tname %d\n" % (n, n) for n in range(50_000))
        cursor = connection.cursor()
        with self.assertRaises(psycopg.DataError), cursor.copy("COPY copied FROM STDIN") as copy:
            copy.write(b"bad\trow\n" + rows)
        with cursor.copy("COPY copied FROM STDIN") as copy:
            copy.write(rows)
        received = io.BytesIO()
        with cursor.copy("COPY (TABLE copied ORDER BY id) TO STDOUT") as copy:
            received.writelines(copy)
        self.assertEqual(received.getvalue(), rows)

    def test_a_held_cursor_and_a_temporary_table_outlive_their_transaction(self):
        connection = self.connect()
        connection.execute("CREATE TEMP TABLE scratch AS SELECT generate_series(1, 300) AS n")
        with connection.cursor("held", withhold=True) as cursor:
            cursor.execute("TABLE scratch")
            connection.commit()
            self.assertEqual(sum(n for (n,) in cursor), 45150)
        self.assertEqual(value(connection, "SELECT count(*) FROM scratch"), 300)

    def test_a_listener_hears_notifications(self):
        listener = self.connect(autocommit=True)
        listener.execute("LISTEN news")
        self.connect(autocommit=True).execute("NOTIFY news, 'hello'")
        self.assertEqual(next(listener.notifies()).payload, "hello")

    def test_cancel_ends_its_own_statement(self):
        connection = self.connect(autocommit=True)
        started = threading.Event()
        connection.add_notice_handler(lambda _: started.set())
        canceller = threading.Thread(target=lambda: started.wait(60) and connection.cancel())
        canceller.start()
        with self.assertRaises(psycopg.errors.QueryCanceled):
            connection.execute("DO $$ BEGIN RAISE NOTICE 'started'; PERFORM pg_sleep(60); END $$")
        canceller.join()
        self.assertEqual(value(connection, "SELECT 1"), 1)

    def test_startup_options_are_what_reset_returns_to(self):
        connection = self.connect(autocommit=True, options="-c statement_timeout=55s -c TimeZone=Asia/Tokyo")
        connection.execute("SET statement_timeout = 0; SET TIME ZONE 'UTC'")
        connection.execute("RESET ALL")
        self.assertEqual(value(connection, "SHOW statement_timeout"), "55s")
        self.assertEqual(connection.info.parameter_status("TimeZone"), "Asia/Tokyo")
