package dev.pgweir.operator.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.runtime.cli.Main;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class ImportIT extends ClusterTestBase {
  @Test
  void anImportedIniIsAcceptedAndServesTraffic(@TempDir Path folder)
      throws IOException, SQLException {
    Files.writeString(
        folder.resolve("users.txt"), "\"%s\" \"%s\"\n".formatted(shop.user(), shop.password()));
    String ini =
        """
        [databases]
        tuned = host=localhost port=%1$d dbname=%2$s max_db_connections=10 connect_query='SET work_mem = ''7MB'''
        reports = port=%1$d dbname=%2$s user=%3$s password='%4$s' pool_mode=statement target_session_attrs=any
        [users]
        no = pool_size=1 query_timeout=0.5
        [pgbouncer]
        listen_addr = *
        auth_type = md5
        auth_file = users.txt
        pool_mode = transaction
        server_reset_query =
        ignore_startup_parameters = extra_float_digits, options
        admin_users = %3$s
        """
            .formatted(postgres.port(), shop.database(), shop.user(), shop.password());
    Path file = Files.writeString(folder.resolve("pgbouncer.ini"), ini);
    Path manifest = folder.resolve("manifest.yaml");
    try (var out = new PrintWriter(Files.newBufferedWriter(manifest))) {
      assertThat(
              new CommandLine(new Main())
                  .setOut(out)
                  .execute("import", "--name", NAME, "--host", host, file.toString()))
          .isZero();
    }

    kubectl("apply", "--validate=strict", "-f", manifest.toString());
    awaitServing(NAME);

    assertThat(shop.withDatabase("tuned").ask(service(), "SHOW work_mem")).isEqualTo("7MB");
    assertThat(shop.withDatabase("reports").ask(service(), "SELECT current_database()"))
        .isEqualTo(shop.database());
    assertThatThrownBy(() -> shop.ask(service(), "SELECT 1"))
        .hasMessageContaining("no such database");
  }
}
