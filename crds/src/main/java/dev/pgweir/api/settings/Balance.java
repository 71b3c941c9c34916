package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonProperty;

/** How work is spread over the hosts that may serve a database entry. */
public enum Balance {
  @JsonProperty("least-work")
  LEAST_WORK,
  @JsonProperty("round-robin")
  ROUND_ROBIN,
  @JsonProperty("disable")
  DISABLE
}
