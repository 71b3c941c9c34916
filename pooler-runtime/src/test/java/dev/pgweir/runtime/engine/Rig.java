package dev.pgweir.runtime.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.runtime.Pooler;
import dev.pgweir.runtime.TestPooler;
import dev.pgweir.runtime.pool.CloseCause;
import dev.pgweir.runtime.pool.PoolView;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.TcpProxy;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/**
 * A pooler in front of a new database, with the means to watch both. The pooler starts when a test
 * first needs it, and closing the rig closes every client that it made.
 */
final class Rig implements AutoCloseable {
  /** Ordinary roles that log in, and one that they may become. */
  static final String USER = "engine_user";

  static final String OTHER_USER = "engine_other";
  static final String GUEST = "engine_guest";
  static final String PASSWORD = TestPostgres.PASSWORD;

  /** Waits for as long as the {@linkplain #closeGate gate} is closed, and pins nothing. */
  static final String AT_GATE = "SELECT pg_advisory_xact_lock_shared(99)";

  /** How long a test listens before it believes that nothing is coming. */
  static final Duration MOMENT = Duration.ofMillis(100);

  final TestPostgres postgres;
  final String database;
  private final List<String> databases = new ArrayList<>();
  private final Map<String, WireClient> admins = new HashMap<>();
  private final List<WireClient> clients = new ArrayList<>();
  private final Map<String, String> settings = new LinkedHashMap<>();
  private String entryOptions = "";
  private String users = "";
  private Duration patience = Duration.ofSeconds(Long.getLong("pgweir.patience", 30));
  private TcpProxy link;
  private TestPooler pooler;

  Rig() {
    this(TestPostgres.shared());
  }

  Rig(TestPostgres postgres) {
    this.postgres = postgres;
    if (admin("postgres").value("SELECT to_regrole('" + USER + "')") == null) {
      admin("postgres")
          .run(
              """
              CREATE ROLE %s LOGIN REPLICATION PASSWORD '%4$s'; CREATE ROLE %s LOGIN PASSWORD '%4$s';
              CREATE ROLE %s ROLE %1$s, %2$s
              """
                  .formatted(USER, OTHER_USER, GUEST, PASSWORD));
    }
    database = newDatabase();
    set("auth_type=trust", "event_loops=2", "query_wait_notify=0");
    set("log_connections=0", "log_disconnections=0");
  }

  static ConditionFactory await() {
    return Awaitility.await()
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(3))
        .atMost(Duration.ofSeconds(Long.getLong("pgweir.patience", 30)));
  }

  /** Fails unless the client is told this and then disconnected. */
  static void assertEndedBy(WireClient client, String sqlState, String words) {
    List<Reply> replies = client.readUntilClosed();
    assertThat(Reply.transcript(replies))
        .last()
        .asString()
        .startsWith("FATAL " + sqlState)
        .contains(words);
  }

  /** Sets {@code name=value} lines of the ini's main section, live if the pooler is running. */
  Rig set(String... lines) {
    for (String line : lines) {
      settings.put(line.substring(0, line.indexOf('=')), line);
    }
    return reconfigure();
  }

  /** Sets options of the database entry, which serves every name. */
  Rig entry(String options) {
    entryOptions = options;
    return reconfigure();
  }

  /** Sets the ini's users section. */
  Rig users(String lines) {
    users = lines;
    return reconfigure();
  }

  void patience(Duration patience) {
    this.patience = patience;
  }

  /** Puts a link that can be made to fail between the pooler and PostgreSQL. */
  TcpProxy link() {
    if (link == null) {
      link = TcpProxy.to(postgres.port());
      reconfigure();
    }
    return link;
  }

  String newDatabase() {
    String name = postgres.newDatabase();
    databases.add(name);
    admin(name).run("GRANT ALL ON DATABASE " + name + " TO " + USER);
    return name;
  }

  Login directLogin() {
    return postgres.login(database).user(USER).password(PASSWORD).timeout(patience);
  }

  Login login() {
    return directLogin().port(pooler().port());
  }

  WireClient client() {
    return connect(login());
  }

  List<WireClient> clients(int count) {
    return IntStream.range(0, count).mapToObj(_ -> client()).toList();
  }

  WireClient connect(Login login) {
    return closeLater(login.connect());
  }

  synchronized WireClient closeLater(WireClient client) {
    clients.add(client);
    return client;
  }

  /** A client with a transaction open, and so with a server. */
  WireClient holder() {
    WireClient client = client();
    client.run("BEGIN; SELECT 1");
    return client;
  }

  /** Sends a query that has to wait for a server, and returns once it does. */
  WireClient enqueue(WireClient client, String sql) {
    return enqueue(client, Request.query(sql));
  }

  WireClient enqueue(WireClient client, Request... requests) {
    long before = waiting();
    client.send(requests);
    awaitWaiting(before + 1);
    return client;
  }

  /** Fails unless this many new clients can each have a server at once. */
  void assertCanHold(int count) {
    List<WireClient> holders = IntStream.range(0, count).mapToObj(_ -> holder()).toList();
    for (WireClient holder : holders) {
      holder.run("COMMIT");
      holder.close();
    }
  }

  /** The superuser's direct connection to a database. */
  WireClient admin(String name) {
    return admins.computeIfAbsent(
        name, _ -> postgres.login(name).parameter("application_name", "rig").connect());
  }

  /** Drops the direct connections, as after a restart of PostgreSQL. */
  void forgetAdmins() {
    admins.values().forEach(WireClient::close);
    admins.clear();
  }

  /** Runs SQL directly as the superuser, and returns its first value. */
  String sql(String sql) {
    return admin(database).value(sql);
  }

  /** Creates objects directly, owned by the clients' role. */
  void given(String sql) {
    sql("SET ROLE " + USER + ";" + sql + "; RESET ROLE");
  }

  void closeGate() {
    sql("SELECT pg_advisory_lock(99)");
  }

  void openGate() {
    sql("SELECT pg_advisory_unlock(99)");
  }

  /** The process ids of the backends, in any of the rig's databases, that meet a condition. */
  List<String> backends(String condition) {
    return admin(database)
        .rows(
            """
            SELECT pid FROM pg_stat_activity WHERE datname = ANY ('{%s}')
              AND backend_type = 'client backend' AND application_name <> 'rig' AND (%s)
            """
                .formatted(String.join(",", databases), condition));
  }

  List<String> backends() {
    return backends("true");
  }

  void awaitBackends(int count) {
    await().untilAsserted(() -> assertThat(backends()).hasSize(count));
  }

  /** Waits until exactly this many backends wait for a lock. */
  void awaitBlocked(int count) {
    await().untilAsserted(() -> assertThat(backends("wait_event_type = 'Lock'")).hasSize(count));
  }

  void awaitWaiting(long count) {
    await().untilAsserted(() -> assertThat(waiting()).as("queued clients").isEqualTo(count));
  }

  /** Waits until the pooler itself counts this many servers. */
  void awaitServers(int count) {
    await().until(() -> pools().stream().mapToInt(pool -> pool.counts().servers()).sum() == count);
  }

  long batchedReads() {
    return total(PoolView.Totals::batchedQueries);
  }

  long total(ToLongFunction<PoolView.Totals> counter) {
    return pools().stream().map(PoolView::totals).mapToLong(counter).sum();
  }

  List<PoolView> pools() {
    return engine().pools().snapshot(false).join();
  }

  Pooler engine() {
    return pooler().pooler();
  }

  @Override
  public void close() {
    clients.forEach(WireClient::close);
    Set<String> causes = new HashSet<>();
    if (pooler != null) {
      causes.addAll(pooler.pools().clientCloses().byCause().keySet());
      causes.addAll(pooler.pools().serverCloses().byCause().keySet());
      pooler.close();
    }
    if (link != null) {
      link.close();
    }
    forgetAdmins();
    databases.forEach(name -> postgres.sql("postgres", "DROP DATABASE " + name + " (FORCE)"));
    assertThat(causes).doesNotContain(CloseCause.INTERNAL_ERROR.label());
  }

  private long waiting() {
    return pools().stream().mapToInt(pool -> pool.counts().waiting()).sum();
  }

  private TestPooler pooler() {
    if (pooler == null) {
      pooler =
          TestPooler.start(
              ini(), Map.of(USER, PASSWORD, OTHER_USER, PASSWORD, TestPostgres.USER, PASSWORD));
    }
    return pooler;
  }

  private Rig reconfigure() {
    if (pooler != null) {
      pooler.reconfigure(ini());
    }
    return this;
  }

  private String ini() {
    return """
    [databases]
    * = host=%s port=%d %s
    [users]
    %s
    [pgbouncer]
    %s
    """
        .formatted(
            TestPostgres.HOST,
            link == null ? postgres.port() : link.port(),
            entryOptions,
            users,
            String.join("\n", settings.values()));
  }
}
