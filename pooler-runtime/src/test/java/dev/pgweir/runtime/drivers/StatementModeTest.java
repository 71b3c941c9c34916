package dev.pgweir.runtime.drivers;

import static dev.pgweir.runtime.drivers.SharedPool.CLIENTS;
import static dev.pgweir.runtime.drivers.SharedPool.together;
import static dev.pgweir.runtime.drivers.SharedPool.value;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.WireClient;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.Types;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Autocommit function calls, which are what statement mode is for. */
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class StatementModeTest {
  private static final int CALLS = 12;

  @AutoClose private final SharedPool pool = new SharedPool("statement");

  @BeforeEach
  void createFunction() {
    pool.directly(
        """
        CREATE TABLE account (name text PRIMARY KEY, balance int);
        CREATE FUNCTION deposit(who text, amount int) RETURNS int LANGUAGE plpgsql AS $$
        DECLARE total int;
        BEGIN
          IF amount < 0 THEN RAISE 'negative amount'; END IF;
          INSERT INTO account VALUES (who, amount)
            ON CONFLICT (name) DO UPDATE SET balance = account.balance + amount
            RETURNING balance INTO total;
          RETURN total;
        END $$
        """);
  }

  /** PL/Proxy may set the client encoding, and then sends each call by PQsendQueryParams. */
  @Test
  void callsAsPlProxyMakesThemShareTheServers() throws Exception {
    together(
        CLIENTS,
        (n, meeting) -> {
          try (WireClient client = pool.pooler.login(pool.database).connect()) {
            client.run("set client_encoding = '" + (n % 2 == 0 ? "LATIN1" : "UTF8") + "'; ");
            for (int call = 1; call <= CALLS; call++) {
              meeting.meet();
              assertThat(deposit(client, n, -1)).anyMatch(line -> line.startsWith("ERROR P0001"));
              assertThat(deposit(client, n, 5)).contains("DataRow " + call * 5);
            }
          }
        });
  }

  @Test
  void callableStatementsShareTheServers() throws Exception {
    together(
        CLIENTS,
        (n, meeting) -> {
          try (CallableStatement deposit = pool.connect().prepareCall("{? = call deposit(?, 5)}")) {
            deposit.registerOutParameter(1, Types.INTEGER);
            deposit.setString(2, "client " + n);
            for (int call = 1; call <= CALLS; call++) {
              meeting.meet();
              deposit.execute();
              assertThat(deposit.getInt(1)).isEqualTo(call * 5);
            }
          }
        });
    Connection auditor = pool.connect();
    assertThat(value(auditor, "SELECT sum(balance) FROM account"))
        .isEqualTo("" + CLIENTS * CALLS * 5);
  }

  private static List<String> deposit(WireClient client, int account, int amount) {
    return Reply.transcript(
        client.exchange(
            Request.parse("", "select r::int4 from public.deposit($1::text, $2::int4) r"),
            Request.bind("", "", "client " + account, "" + amount),
            Request.describePortal(""),
            Request.execute(""),
            Request.sync()));
  }
}
