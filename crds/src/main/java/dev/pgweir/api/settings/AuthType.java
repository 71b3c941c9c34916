package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonProperty;

/** How clients prove who they are. */
public enum AuthType {
  @JsonProperty("scram-sha-256")
  SCRAM_SHA_256,
  @JsonProperty("md5")
  MD5,
  @JsonProperty("plain")
  PLAIN,
  @JsonProperty("delegate")
  DELEGATE,
  @JsonProperty("cert")
  CERT,
  @JsonProperty("ldap")
  LDAP,
  @JsonProperty("pam")
  PAM,
  @JsonProperty("gss")
  GSS,
  @JsonProperty("oauth")
  OAUTH,
  @JsonProperty("hba")
  HBA,
  @JsonProperty("trust")
  TRUST,
  @JsonProperty("any")
  ANY
}
