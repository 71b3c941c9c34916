package dev.pgweir.runtime.login;

import static dev.pgweir.runtime.connect.LoginPostgres.SERVER;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.AuthType;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.runtime.Pooler;
import dev.pgweir.runtime.tls.Certificates;
import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.WireClient;
import io.netty.pkitesting.X509Bundle;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** A pooler in front of the login server. Changed settings are applied at the next connection. */
final class Gate implements AutoCloseable {
  static final Database ENTRY =
      Settings.with(
          Settings.defaults(Database.class),
          "hosts",
          List.of(new Host("127.0.0.1", SERVER.port())));

  private PoolerConfig config = Settings.defaults(PoolerConfig.class);
  private PoolerConfig applied;
  private Pooler pooler;

  Gate() {
    set("listening.listenAddr", List.of("127.0.0.1"));
    set("listening.listenPort", 0);
    set("listening.unixSocketDir", "");
    set("listening.eventLoops", 2);
    set("databases", Map.of("postgres", ENTRY));
  }

  Gate set(String path, Object value) {
    config = Settings.with(config, path, value);
    return this;
  }

  Gate method(AuthType type) {
    return set("auth.settings.authType", type);
  }

  Gate hba(String rules) {
    return method(AuthType.HBA).set("auth.hba", rules);
  }

  Gate user(String name, String secret) {
    var users = new HashMap<>(config.auth().users());
    users.put(name, secret);
    return set("auth.users", users);
  }

  Gate tls() {
    return tls(Certificates.LOCALHOST);
  }

  Gate tls(X509Bundle own) {
    set("clientTls.cert", own.getCertificatePEM());
    return set("clientTls.key", own.getPrivateKeyPEM());
  }

  PoolerConfig config() {
    return config;
  }

  /** Starts the pooler or applies the changes. Changes that it refuses are forgotten. */
  int port() {
    try {
      if (pooler == null) {
        pooler = Pooler.start(config);
      } else if (config != applied) {
        pooler.apply(config);
      }
      applied = config;
      return pooler.port();
    } finally {
      config = applied == null ? config : applied;
    }
  }

  Login wire(String user, String password) {
    return WireClient.to(port()).user(user).password(password).database("postgres");
  }

  /** Connects with pgjdbc. Each option is name=value, and may be database=NAME. */
  Connection jdbc(String user, String password, String... options) throws SQLException {
    var properties = new Properties();
    properties.putAll(Map.of("user", user, "password", password, "gssEncMode", "disable"));
    for (String option : options) {
      properties.put(option.split("=", 2)[0], option.split("=", 2)[1]);
    }
    String database = properties.getProperty("database", "postgres");
    return DriverManager.getConnection(
        "jdbc:postgresql://localhost:" + port() + "/" + database, properties);
  }

  /** Logs in with pgjdbc, and returns the user that PostgreSQL sees. */
  String logIn(String user, String password, String... options) throws SQLException {
    try (var connection = jdbc(user, password, options)) {
      return currentUser(connection);
    }
  }

  static String currentUser(Connection connection) throws SQLException {
    try (var statement = connection.createStatement();
        var row = statement.executeQuery("SELECT current_user")) {
      row.next();
      return row.getString(1);
    }
  }

  /** The SQLSTATE and message with which pgjdbc is kept out. */
  String refusal(String user, String password, String... options) {
    var refused = catchThrowableOfType(SQLException.class, () -> logIn(user, password, options));
    return refused == null ? "let in" : refused.getSQLState() + " " + refused.getMessage();
  }

  @Override
  public void close() {
    if (pooler != null) {
      pooler.close();
    }
  }
}
