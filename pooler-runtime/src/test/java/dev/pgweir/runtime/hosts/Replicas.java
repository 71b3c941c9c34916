package dev.pgweir.runtime.hosts;

import static dev.pgweir.runtime.hosts.TestTopology.eventually;
import static java.util.stream.Collectors.joining;

import dev.pgweir.runtime.TestPooler;
import dev.pgweir.testkit.TestPostgres;
import java.util.List;

/** A primary with a table {@code commits}, and two streaming standbys. */
final class Replicas implements AutoCloseable {
  final TestPostgres primary = TestPostgres.builder().set("wal_level", "replica").start();
  final TestPostgres first;
  final TestPostgres second;

  Replicas() {
    primary.sql("postgres", "CREATE TABLE commits (id int)");
    first = TestPostgres.builder().set("cluster_name", "first").startStandbyOf(primary);
    second = TestPostgres.builder().set("cluster_name", "second").startStandbyOf(primary);
    eventually().until(() -> "2".equals(streaming("state = 'streaming'")));
  }

  void makeSynchronous(TestPostgres standby) {
    primary.set(
        "synchronous_standby_names", "\"" + standby.sql("postgres", "SHOW cluster_name") + "\"");
    eventually().until(() -> "1".equals(streaming("sync_state = 'sync'")));
  }

  private String streaming(String condition) {
    return String.valueOf(
        primary.sql("postgres", "SELECT count(*) FROM pg_stat_replication WHERE " + condition));
  }

  /** Returns when the promotion was asked for, by {@link System#nanoTime}. */
  static long promote(TestPostgres standby) {
    long asked = System.nanoTime();
    standby.promote();
    return asked;
  }

  /** A standby comes first, so that nothing works by the luck of the order. */
  List<Integer> ports() {
    return List.of(second.port(), primary.port(), first.port());
  }

  TestPooler pooler(String options, String... settings) {
    return TestPooler.start(ini(ports(), options, settings));
  }

  /** The entries {@code rw}, with the default target, and {@code ro}, in transaction mode. */
  static String ini(List<Integer> ports, String options, String... settings) {
    return """
    [databases]
    rw = host=%1$s port=%2$s dbname=postgres %3$s
    ro = host=%1$s port=%2$s dbname=postgres target_session_attrs=standby %3$s
    [pgbouncer]
    pool_mode = transaction
    log_connections = 0
    log_disconnections = 0
    %4$s
    """
        .formatted(
            ports.stream().map(_ -> TestPostgres.HOST).collect(joining(",")),
            ports.stream().map(String::valueOf).collect(joining(",")),
            options,
            String.join("\n", settings));
  }

  @Override
  public void close() {
    List.of(first, second, primary).forEach(TestPostgres::close);
  }
}
