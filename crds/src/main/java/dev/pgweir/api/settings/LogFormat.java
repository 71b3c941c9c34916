package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonProperty;

/** How log lines are written. */
public enum LogFormat {
  @JsonProperty("text")
  TEXT,
  @JsonProperty("json")
  JSON
}
