package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonProperty;

/** When a server goes back to its pool: after a client, a transaction or a statement. */
public enum PoolMode {
  @JsonProperty("session")
  SESSION,
  @JsonProperty("transaction")
  TRANSACTION,
  @JsonProperty("statement")
  STATEMENT
}
