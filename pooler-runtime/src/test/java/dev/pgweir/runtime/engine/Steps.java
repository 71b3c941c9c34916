package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.unnamed;
import static dev.pgweir.testkit.Request.bind;
import static dev.pgweir.testkit.Request.closePortal;
import static dev.pgweir.testkit.Request.closeStatement;
import static dev.pgweir.testkit.Request.copyData;
import static dev.pgweir.testkit.Request.copyDone;
import static dev.pgweir.testkit.Request.copyFail;
import static dev.pgweir.testkit.Request.describePortal;
import static dev.pgweir.testkit.Request.describeStatement;
import static dev.pgweir.testkit.Request.execute;
import static dev.pgweir.testkit.Request.flush;
import static dev.pgweir.testkit.Request.functionCall;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;

import dev.pgweir.runtime.engine.Step.Send;
import dev.pgweir.testkit.Request;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Generates a sequence from a seed. No statement waits for another client's lock or depends on
 * timing, so PostgreSQL always answers a sequence in the same way.
 */
final class Steps {
  static final int CLIENTS = 4;

  /** Finds the requests that are allowed to pin a server. */
  static final Pattern MAY_PIN =
      Pattern.compile(
          "TEMP TABLE scratch|WITH HOLD|(?<!UN)LISTEN|advisory_lock|hidden_|pg_settings");

  static final String SCHEMA =
      """
      CREATE SCHEMA other;
      CREATE TABLE item AS SELECT n, 'public ' || n AS label FROM generate_series(1, 5) n;
      CREATE TABLE other.item AS SELECT n, 'other ' || n AS label FROM generate_series(1, 5) n;
      CREATE UNLOGGED TABLE entry (n int CHECK (n > 0));
      CREATE UNLOGGED TABLE refused (n int);
      CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'refused'; END$$;
      CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON refused INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION refuse();
      CREATE FUNCTION twice(n int) RETURNS int LANGUAGE plpgsql AS $$BEGIN RETURN 2 * n; END$$;
      CREATE FUNCTION become(t text) RETURNS text LANGUAGE plpgsql
        AS $$BEGIN RETURN set_config('app.tenant', t, false); END$$;
      CREATE FUNCTION hidden_lock() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_lock_shared(2)';
      GRANT USAGE ON SCHEMA other TO PUBLIC;
      GRANT SELECT ON item, other.item TO PUBLIC
      """;

  private static final int INT4DIV = 154;

  private static final List<Map<String, String>> STARTUPS =
      List.of(
          Map.of(),
          Map.of(),
          Map.of("application_name", "it's me"),
          Map.of("DateStyle", "ISO", "TimeZone", "europe/paris"),
          Map.of("options", "-c search_path=other,public -c work_mem=9MB --app.tenant=first"));

  private static final String[] READS = {
    "SELECT 1",
    "SELECT label FROM item WHERE n = 2",
    "SELECT label FROM item WHERE n = 4",
    "SELECT n, label FROM item ORDER BY n",
    "SELECT 6 / (n - 3) FROM item WHERE n = 3",
    "SELECT 6 / (n - 3) FROM item WHERE n = 5",
    "SELECT 6 / (n - 3) FROM item ORDER BY label",
    "SELECT count(*), sum(n) FROM public.entry",
    "SELECT to_timestamp(86400 * n) FROM public.item WHERE n = 1",
    "SELECT public.twice(4)",
    Oracle.SETTINGS,
  };

  private static final String[] SETTINGS = {
    "SET search_path = other, public",
    "SET search_path = other",
    "SET search_path TO DEFAULT",
    "SET TIME ZONE 'America/Lima'",
    "SET TIME ZONE LOCAL",
    "SET LOCAL TimeZone = 'Asia/Dubai'",
    "SET datestyle = 'sql, dmy'",
    "SET DateStyle = ISO",
    "RESET DateStyle",
    "SET work_mem = 2048",
    "SET work_mem = 'lots'",
    "SET LOCAL work_mem = '3MB'",
    "SET LOCAL work_mem TO DEFAULT",
    "RESET work_mem",
    "SET application_name = ''",
    "SET application_name = 'a''b\\c'",
    "RESET application_name",
    "SET app.tenant = 'seven'",
    "SET LOCAL app.tenant = 'brief'",
    "RESET app.tenant",
    "SELECT set_config('app.tenant', 'eight', false)",
    "SELECT set_config('app.tenant', 'nine', true)",
    "SELECT public.become('ten')",
    "DO $$BEGIN SET work_mem = '5MB'; END$$",
    "SET ROLE " + Rig.GUEST,
    "SET LOCAL ROLE " + Rig.GUEST,
    "SET ROLE postgres",
    "RESET ROLE",
    "SET default_transaction_read_only = on",
    "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "SET TRANSACTION READ ONLY",
    "RESET ALL",
    "DISCARD ALL",
  };

  private static final String[] TRANSACTIONS = {
    "BEGIN",
    "BEGIN",
    "BEGIN ISOLATION LEVEL REPEATABLE READ",
    "COMMIT",
    "COMMIT",
    "COMMIT AND CHAIN",
    "ROLLBACK",
    "ROLLBACK",
    "SAVEPOINT s",
    "ROLLBACK TO s",
    "RELEASE s",
  };

  private static final String[] STATEMENTS = {
    "PREPARE a AS SELECT label FROM item WHERE n = 1",
    "PREPARE a AS SELECT 'second'",
    "PREPARE b (int) AS SELECT 12 / $1",
    "PREPARE b AS SELECT nonsense",
    "EXECUTE a",
    "EXECUTE a",
    "EXECUTE b(4)",
    "EXECUTE b(0)",
    "DEALLOCATE a",
    "DEALLOCATE b",
    "DEALLOCATE ALL",
    // PostgreSQL shows the whole Query that a PREPARE came in, and the pooler the PREPARE alone.
    "SELECT name, from_sql OR statement LIKE '%item%' FROM pg_prepared_statements ORDER BY 1",
  };

  private static final String[] OTHERS = {
    "INSERT INTO public.entry VALUES (3)",
    "INSERT INTO public.entry VALUES (5) RETURNING n",
    "INSERT INTO public.entry VALUES (-1)",
    "INSERT INTO public.refused VALUES (1)",
    "COPY item TO STDOUT",
    "SELECT pg_advisory_xact_lock_shared(3)",
    "DO $$BEGIN RAISE NOTICE 'hello'; END$$",
    "SELECT repeat('x', 70000)",
    "SELECT * FROM missing",
    "SELEC 1",
    "",
    "-- only a comment",
  };

  /** Each client has a channel of its own, as when another hears a notification is not fixed. */
  private static final String[] PINS = {
    "CREATE TEMP TABLE scratch AS SELECT 1 AS n",
    "SELECT n FROM scratch",
    "DROP TABLE scratch",
    "DISCARD TEMP",
    "DECLARE held CURSOR WITH HOLD FOR SELECT generate_series(1, 4)",
    "FETCH 2 FROM held",
    "CLOSE held",
    "LISTEN channel%d",
    "NOTIFY channel%d, 'hi'",
    "UNLISTEN *",
    "SELECT pg_advisory_lock_shared(1)",
    "SELECT pg_advisory_unlock_shared(1)",
    "SELECT public.hidden_lock()",
    "SELECT pg_advisory_unlock_all()",
    "UPDATE pg_settings SET setting = '6000' WHERE name = 'work_mem'",
    Oracle.HOLDINGS,
  };

  private final SplittableRandom random;

  /** A sequence dwells on a few topics, so that its statements meet each other. */
  private final List<String[]> topics = new ArrayList<>();

  private Steps(long seed) {
    random = new SplittableRandom(seed);
    topics.add(READS);
    for (int i = 0; i < 3; i++) {
      topics.add(pick(SETTINGS, SETTINGS, TRANSACTIONS, TRANSACTIONS, STATEMENTS, OTHERS, PINS));
    }
  }

  static List<Step> of(long seed) {
    Steps steps = new Steps(seed);
    return IntStream.range(0, steps.random.nextInt(4, 16)).mapToObj(_ -> steps.step()).toList();
  }

  private Step step() {
    int client = random.ints(2, 0, CLIENTS).min().orElseThrow();
    int kind = random.nextInt(100);
    if (kind < 6) {
      Map<String, String> startup = STARTUPS.get(random.nextInt(STARTUPS.size()));
      return new Step.Replace(client, pick(Step.Exit.values()), startup);
    }
    if (kind < 13) {
      return new Step.Queue(IntStream.range(0, CLIENTS).mapToObj(this::read).toList());
    }
    int packetSize = random.nextInt(12) == 0 ? pick(3, 7, 16, 50) : Send.WHOLE;
    if (kind < 55) {
      return new Send(client, List.of(), simple(client), packetSize);
    }
    List<List<Request>> groups = new ArrayList<>();
    do {
      groups.add(group(client));
    } while (random.nextInt(5) < 3);
    return new Send(client, groups, List.of(kind < 62 ? flush() : sync()), packetSize);
  }

  private Send read(int client) {
    String sql = pick(READS);
    List<Request> requests =
        switch (random.nextInt(5)) {
          case 0 -> List.of(Requests.extended(sql));
          case 1 -> List.of(Requests.extended("SELECT 6 / $1::int", pick("0", "2", "x")));
          case 2 -> List.of(Requests.call("a"));
          default -> List.of(query(sql));
        };
    return new Send(client, List.of(), requests, Send.WHOLE);
  }

  private List<Request> simple(int client) {
    return switch (random.nextInt(24)) {
      case 0 -> List.of(functionCall(INT4DIV, "6", pick("3", "0")));
      case 1 -> List.of(query("COPY public.entry FROM STDIN"), copyRow(), copyEnd());
      case 2, 3, 4 -> List.of(query(sql(client) + "\n; " + sql(client)));
      case 5 -> List.of(query(sql(client) + "\n; " + sql(client) + "\n; " + sql(client)));
      default -> List.of(query(sql(client)));
    };
  }

  private List<Request> group(int client) {
    String name = pick("a", "a", "b", "c", "c", "");
    String portal = pick("", "", "a");
    return switch (random.nextInt(24)) {
      case 0, 1, 2, 3, 4, 5 -> unnamed(sql(client));
      case 6, 7, 8 -> List.of(parse(name, preparable(name, client)));
      case 9, 10 -> List.of(parse(name, pick(READS)), bind("", name), execute(""));
      case 11 -> List.of(parse(name, "SELECT 12 / $1", pick(20, 23)), describeStatement(name));
      case 12, 13, 14 -> List.of(bind(portal, name), describePortal(portal), execute(portal));
      case 15 -> List.of(bind(portal, name, pick("4", "0")), execute(portal));
      case 16 -> List.of(bind(portal, name), execute(portal, 2));
      // PostgreSQL 18 can crash on an Execute of the unnamed portal that a failed Query has left.
      case 17 ->
          portal.isEmpty()
              ? List.of(bind("", name), execute("", 2), execute("", 2))
              : List.of(execute(portal, 2));
      case 18 -> List.of(describeStatement(name));
      case 19 -> List.of(closeStatement(name));
      case 20 -> List.of(pick(closePortal(portal), flush(), copyDone()));
      case 21 -> List.of(sync());
      case 22 -> simple(client);
      default ->
          List.of(
              Requests.join(
                  // A name of its own keeps other steps from starting a COPY that they do not end.
                  closeStatement("load"),
                  parse("load", "COPY public.entry FROM STDIN"),
                  bind("", "load"),
                  execute(""),
                  pick(sync(), flush()),
                  copyRow(),
                  copyEnd()));
    };
  }

  /**
   * SQL's EXECUTE, which reaches "a" and "b", can crash PostgreSQL on what PREPARE would refuse.
   */
  private String preparable(String name, int client) {
    String sql = sql(client);
    boolean executable = !name.matches("[ab]") || sql.matches("(SELEC|INSERT|UPDATE).*");
    // One whose table has gone fails either way, but which of several errors comes first differs.
    return executable && !sql.contains("FROM scratch") ? sql : pick(READS);
  }

  private Request copyRow() {
    return copyData(pick("7\n", "7\n8\n", "-7\n", "seven\n"));
  }

  private Request copyEnd() {
    return pick(copyDone(), copyDone(), copyFail("changed my mind"));
  }

  private String sql(int client) {
    return pick(topics.get(random.nextInt(topics.size()))).replace("%d", "" + client);
  }

  @SafeVarargs
  private <T> T pick(T... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
