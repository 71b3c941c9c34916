package dev.pgweir.runtime.login;

import static dev.pgweir.runtime.connect.LoginPostgres.PASSWORD;
import static dev.pgweir.runtime.tls.Certificates.CA;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.api.settings.AuthType;
import dev.pgweir.api.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The logins that need the system's psql or Linux-PAM. */
class SystemLoginIT {
  @AutoClose private final Gate gate = new Gate().user("salted", PASSWORD);
  @TempDir private Path folder;

  private String psql(String conninfo) throws IOException {
    String target = "dbname=postgres port=" + gate.port() + " " + conninfo;
    var command = new ProcessBuilder("psql", "-XwAtc", "SELECT current_user", target);
    command.environment().keySet().removeIf(name -> name.startsWith("PG"));
    command.environment().put("HOME", folder.toString());
    return new String(
            command.redirectErrorStream(true).start().getInputStream().readAllBytes(), UTF_8)
        .strip();
  }

  @Test
  void peerGoesByTheUnixUser() throws Exception {
    gate.set("listening.unixSocketDir", folder.toString()).user("trusted", "");
    gate.hba("local all all peer map=me")
        .set("auth.ident", "me \"" + System.getProperty("user.name") + "\" salted");
    assertThat(psql("host=" + folder + " user=salted")).isEqualTo("salted");
    assertThat(psql("host=" + folder + " user=trusted")).contains("unix socket login rejected");
  }

  @Test
  void libpqReachesAnAbstractSocket() throws Exception {
    String directory = "@" + folder;
    gate.set("listening.unixSocketDir", directory).method(AuthType.TRUST);
    assertThat(psql("host=" + directory + " user=salted")).isEqualTo("salted");
  }

  @Test
  void libpqBindsScramToTheCertificate() throws Exception {
    gate.tls().user("tls_only", "ascii");
    gate.set("databases", Map.of("postgres", Settings.with(Gate.ENTRY, "user", "salted")));
    Path ca = Files.writeString(folder.resolve("ca.crt"), CA.getCertificatePEM());
    String bound =
        "host=localhost user=tls_only sslmode=verify-full channel_binding=require sslrootcert="
            + ca;
    assertThat(psql(bound + " password=ascii")).isEqualTo("salted");
    assertThat(psql(bound + " password=wrong")).contains("SASL authentication failed");
  }

  @Test
  void pamChecksThePasswordAndTheAccount() throws Exception {
    Path expected = Files.writeString(folder.resolve("expected"), PASSWORD);
    Path check = folder.resolve("check");
    Files.writeString(check, "#!/bin/sh\n[ \"$(tr -d '\\000')\" = \"$(cat " + expected + ")\" ]\n");
    Files.setPosixFilePermissions(check, PosixFilePermissions.fromString("rwx------"));
    Files.writeString(
        folder.resolve("db"),
        """
        auth required pam_exec.so quiet expose_authtok %s
        account required pam_succeed_if.so quiet user = salted
        account required pam_succeed_if.so quiet rhost = 127.0.0.1
        """
            .formatted(check));
    gate.set("auth.users", Map.of()).hba("host all all all pam pamservice=db pamconfdir=" + folder);

    assertThat(gate.logIn("salted", PASSWORD)).isEqualTo("salted");
    assertThat(gate.refusal("salted", "wrong"))
        .isEqualTo("28P01 FATAL: PAM authentication failed")
        .isEqualTo(gate.refusal("hashed", PASSWORD));
  }
}
