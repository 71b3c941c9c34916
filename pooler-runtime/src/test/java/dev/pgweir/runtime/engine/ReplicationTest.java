package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Rig.await;
import static dev.pgweir.testkit.Request.copyDone;
import static dev.pgweir.testkit.Request.query;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.testkit.Fields;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.WireClient;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Replication connections pass through, each on a server of its own. */
@ExtendWith(LeakCheck.class)
class ReplicationTest {
  @AutoClose private final Rig rig = new Rig().set("pool_mode=transaction");

  @Test
  void aPhysicalStreamRunsBothWaysAndEndsWithItsClient() {
    WireClient client = rig.connect(rig.login().parameter("replication", "true"));
    String position = client.run("IDENTIFY_SYSTEM").get(1).values().get(2);
    assertThat(client.send(query("START_REPLICATION " + position)).read().type()).isEqualTo('W');
    rig.sql("CREATE TABLE t (n int)");
    await().until(() -> client.read().body().get() == 'w');
    Fields standbyStatus = new Fields().int8('r').bytes(new byte[32]).int8(1);
    client.send(Request.of('d', standbyStatus));
    await().until(() -> client.read().body().get() == 'k');
    client.send(copyDone()).readSuccess();
    client.run("IDENTIFY_SYSTEM");
    client.close();
    await().until(() -> walSenders() == 0);
  }

  @Test
  void aLogicalStreamCarriesChangesAndItsTemporarySlotEndsWithItsClient() {
    rig.given("CREATE TABLE t (note text); CREATE PUBLICATION changes FOR TABLE t");
    WireClient client =
        rig.connect(
            rig.login()
                .parameter("replication", "database")
                .parameter("application_name", "reader"));
    assertThat(client.value("SHOW application_name")).isEqualTo("reader");
    client.run("CREATE_REPLICATION_SLOT brief TEMPORARY LOGICAL pgoutput NOEXPORT_SNAPSHOT");
    client.send(
        query(
            "START_REPLICATION SLOT brief LOGICAL 0/0 (proto_version '1', publication_names 'changes')"));
    rig.client().run("INSERT INTO t VALUES ('streamed')");
    await().until(() -> client.read().toString().contains("streamed"));
    client.close();
    await()
        .until(
            () -> rig.sql("SELECT 1 FROM pg_replication_slots WHERE slot_name = 'brief'") == null);
  }

  @Test
  void aReplicationConnectionCountsAgainstTheDatabasesLimit() {
    WireClient ordinary = rig.set("max_db_connections=1").client();
    WireClient replica = rig.connect(rig.login().parameter("replication", "database"));
    replica.run("IDENTIFY_SYSTEM");
    rig.enqueue(ordinary, "SELECT 1");
    replica.close();
    assertThat(ordinary.readValue()).isEqualTo("1");
  }

  @Test
  void aRoleWithoutTheRightIsRefusedAsPostgresWould() {
    Login login = rig.login().user(Rig.OTHER_USER);
    WireClient ordinary = rig.connect(login);
    assertThatThrownBy(login.parameter("replication", "database")::connect)
        .hasMessageContaining("FATAL 42501");
    assertThat(ordinary.value("SELECT 1")).isEqualTo("1");
  }

  private int walSenders() {
    return Integer.parseInt(
        rig.sql("SELECT count(*) FROM pg_stat_replication WHERE usename = '" + Rig.USER + "'"));
  }
}
