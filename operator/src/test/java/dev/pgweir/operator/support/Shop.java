package dev.pgweir.operator.support;

import dev.pgweir.testkit.TestPostgres;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.UUID;

/** A database and a user of their own on a test PostgreSQL. */
public record Shop(TestPostgres postgres, String database, String user, String password) {
  public static Shop on(TestPostgres postgres) {
    String password = UUID.randomUUID().toString();
    return new Shop(postgres, postgres.newDatabase(), postgres.newRole(password), password);
  }

  public Shop withPassword(String other) {
    return new Shop(postgres, database, user, other);
  }

  public Shop withDatabase(String other) {
    return new Shop(postgres, other, user, password);
  }

  public String url(String address) {
    return "jdbc:postgresql://" + address + "/" + database + "?loginTimeout=60";
  }

  public Connection connect(String address) throws SQLException {
    return DriverManager.getConnection(url(address), user, password);
  }

  /** Logs in, runs one query and returns its first value. */
  public String ask(String address, String sql) throws SQLException {
    try (Connection connection = connect(address)) {
      return ask(connection, sql);
    }
  }

  public static String ask(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql)) {
      rows.next();
      return rows.getString(1);
    }
  }

  /** Counts this user's backends, which leaves out those of the test itself. */
  public String serversQuery() {
    return "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend' AND usename = '"
        + user
        + "'";
  }

  public int servers() {
    return Integer.parseInt(postgres.sql("postgres", serversQuery()));
  }
}
