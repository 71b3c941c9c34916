package dev.pgweir.runtime.connect;

import static dev.pgweir.runtime.tls.Certificates.CA;
import static dev.pgweir.runtime.tls.Certificates.LOCALHOST;

import dev.pgweir.testkit.TestPostgres;

/** A server with TLS, and a role for each way of logging in. It lasts as long as the JVM. */
public final class LoginPostgres {
  public static final String PASSWORD = "pässword";

  public static final TestPostgres SERVER =
      TestPostgres.builder()
          .tls(LOCALHOST.getCertificatePEM(), LOCALHOST.getPrivateKeyPEM())
          .clientCa(CA.getCertificatePEM())
          .set("log_connections", "on")
          .hba(
              """
              host all hashed all md5
              host all cleartext all password
              host all trusted all trust
              hostssl all certified all cert
              hostnossl all tls_only all reject
              hostssl all plain_only all reject
              """)
          .start();

  static {
    for (String role : "salted cleartext trusted certified tls_only plain_only".split(" ", -1)) {
      sql("CREATE ROLE " + role + " LOGIN PASSWORD '" + PASSWORD + "'");
    }
    sql("SET password_encryption = md5; CREATE ROLE hashed LOGIN PASSWORD '" + PASSWORD + "'");
  }

  private LoginPostgres() {}

  public static String sql(String sql) {
    return SERVER.sql("postgres", sql);
  }

  /** The role's md5 hash or SCRAM verifier. */
  public static String secretOf(String role) {
    return sql("SELECT rolpassword FROM pg_authid WHERE rolname = '" + role + "'");
  }
}
