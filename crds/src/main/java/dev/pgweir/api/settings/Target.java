package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonProperty;

/** Which hosts may serve a database entry. */
public enum Target {
  @JsonProperty("primary")
  PRIMARY,
  @JsonProperty("standby")
  STANDBY,
  @JsonProperty("prefer-standby")
  PREFER_STANDBY,
  @JsonProperty("any")
  ANY
}
