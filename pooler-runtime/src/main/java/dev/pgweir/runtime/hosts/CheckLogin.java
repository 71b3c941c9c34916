package dev.pgweir.runtime.hosts;

import dev.pgweir.runtime.auth.Credential;

/**
 * Who a check logs in as.
 *
 * @param entry the database entry whose limit the connection counts against
 * @param database the name in PostgreSQL
 */
record CheckLogin(String entry, String database, String user, Credential credential) {
  @Override
  public String toString() {
    return user + "@" + database;
  }
}
