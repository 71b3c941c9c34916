package dev.pgweir.runtime.engine;

import static dev.pgweir.testkit.Request.bind;
import static dev.pgweir.testkit.Request.execute;
import static dev.pgweir.testkit.Request.parse;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.sync;

import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.WireClient;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * Two equal databases, one behind a transaction-mode pool of two and one reached directly, and the
 * {@link Twin}s that use both. Two rivals share the pool: one with default settings, and one whose
 * settings and statement names collide with everybody's. Neither may ever see a change.
 */
final class Oracle implements AutoCloseable {
  static final int POOL_SIZE = 2;

  /** The settings that tests change. A custom one may read as empty where it was undefined. */
  static final String SETTINGS =
      """
      SELECT current_user, session_user, current_setting('search_path'), \
      current_setting('TimeZone'), current_setting('DateStyle'), current_setting('work_mem'), \
      current_setting('application_name'), current_setting('transaction_read_only'), \
      current_setting('transaction_isolation'), current_setting('statement_timeout'), \
      coalesce(current_setting('app.tenant', true), '')\
      """;

  /** The state that pins a server. */
  static final String HOLDINGS =
      """
      SELECT to_regclass('pg_temp.scratch') IS NOT NULL, \
      (SELECT count(*) FROM pg_cursors WHERE is_holdable), \
      (SELECT count(*) FROM pg_listening_channels()), \
      (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())\
      """;

  final Rig rig = new Rig();
  private final String directDatabase = rig.newDatabase();
  private final List<Rival> rivals = new ArrayList<>();
  private int turn;

  private record Rival(Conversation conversation, List<Request> look, List<String> expected) {
    void visit() {
      Request[] requests = look.toArray(Request[]::new);
      conversation.client().send(requests);
      Twin.Mismatch.check("a rival's " + look, expected, conversation.hear(requests));
    }
  }

  Oracle() {
    rig.set("pool_mode=transaction", "default_pool_size=" + POOL_SIZE, "server_round_robin=1");
  }

  /** Runs SQL in both databases as the superuser, behind the pooler's back. */
  void behindItsBack(String sql) {
    rig.sql(sql);
    rig.admin(directDatabase).run(sql);
  }

  /** Creates objects in both databases, owned by the clients' role. */
  void given(String sql) {
    behindItsBack("SET ROLE " + Rig.USER + ";" + sql + "; RESET ROLE");
  }

  Twin client() {
    return client(login -> login);
  }

  /** A client after each of whose requests the rivals use every free server. */
  Twin client(UnaryOperator<Login> login) {
    return new Twin(
        new Conversation(rig.connect(login.apply(directLogin()))),
        new Conversation(rig.connect(login.apply(rig.login()))),
        // With round robin, an odd number of visits leaves the client its other server.
        () -> visit(POOL_SIZE + 1, true));
  }

  Login directLogin() {
    return rig.directLogin().database(directDatabase);
  }

  /** Lets the rivals run this many transactions, which a free server must exist for. */
  void visit(int times, boolean thoroughly) {
    meetRivals();
    for (int i = 0; i < times; i++) {
      // The step of three makes each rival meet each server.
      rivals.get((thoroughly ? 2 : 0) + (turn++ / 3) % 2).visit();
    }
  }

  /** Fails unless every server is free, or soon will be. */
  void assertNoPins() {
    rig.assertCanHold(POOL_SIZE);
  }

  @Override
  public void close() {
    rig.close();
  }

  /** Connects the rivals, if that is still to do. */
  void meetRivals() {
    if (!rivals.isEmpty()) {
      return;
    }
    Request[] oddities = {
      query(
          """
          SET ROLE %s; SET search_path = rival; SET TimeZone = 'Asia/Tokyo'; SET work_mem = '7MB';
          SET DateStyle = German; SET application_name = rival; SET app.tenant = rival;
          SET default_transaction_read_only = on; PREPARE b AS SELECT 'rival'
          """
              .formatted(Rig.GUEST)),
      parse("a", SETTINGS),
      sync()
    };
    List<Request> plain = List.of(query(SETTINGS));
    List<Request> odd = List.of(bind("", "a"), execute(""), sync());
    List<Request> holdings = List.of(parse("", HOLDINGS), bind("", ""), execute(""));
    WireClient[] plainPair = {rig.connect(directLogin()), rig.client()};
    WireClient[] oddPair = {rig.connect(directLogin()), rig.client()};
    for (WireClient client : oddPair) {
      client.exchange(oddities);
    }
    addRival(plainPair, plain);
    addRival(oddPair, odd);
    addRival(plainPair, List.of(query(HOLDINGS + ";" + SETTINGS)));
    addRival(oddPair, List.of(Requests.join(holdings, odd)));
    plainPair[0].close();
    oddPair[0].close();
  }

  private void addRival(WireClient[] pair, List<Request> look) {
    Request[] requests = look.toArray(Request[]::new);
    List<String> expected = new Conversation(pair[0].send(requests)).hear(requests);
    rivals.add(new Rival(new Conversation(pair[1]), look, expected));
  }
}
