package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import java.util.List;

/** The login settings that hold no secret. */
public record AuthSettings(
    @JsonPropertyDescription(
            "How clients log in. md5 uses SCRAM for a user whose stored secret is SCRAM. delegate"
                + " takes the password over TLS and lets PostgreSQL decide. hba chooses by rules."
                + " trust admits known users without a password, and any admits everyone as the"
                + " database's forced user.")
        @Default("scram-sha-256")
        AuthType authType,
    @JsonPropertyDescription(
            "The user that runs the auth query, for clients who are not in the user list. Empty"
                + " turns the lookup off.")
        String authUser,
    @JsonPropertyDescription(
            "The query that takes a user name as $1 and returns that name and its stored password."
                + " It must leave out roles that have expired or may not log in.")
        @Default(AuthSettings.DEFAULT_QUERY)
        String authQuery,
    @JsonPropertyDescription(
            "The database in which the auth query runs. Empty means the client's database.")
        String authDbname,
    @JsonPropertyDescription(
            "Seconds for which a password that PostgreSQL accepted under delegate is accepted"
                + " again without asking. A revoked password works for up to this long. 0 asks"
                + " every time.")
        @Default("5")
        @Min(0)
        double delegateCacheTtl,
    @JsonPropertyDescription(
            "The SCRAM iteration count offered for users whose password is stored as plain text.")
        @Default("4096")
        @Min(1)
        @Max(10_000_000)
        int scramIterations,
    @JsonPropertyDescription("Users who may run every command in the console database.")
        List<String> adminUsers,
    @JsonPropertyDescription("Users who may run SHOW commands in the console database.")
        List<String> statsUsers) {

  /** Qualified throughout, so that no search_path can change its meaning. */
  public static final String DEFAULT_QUERY =
      "SELECT rolname, rolpassword FROM pg_catalog.pg_authid"
          + " WHERE rolname OPERATOR(pg_catalog.=) $1 AND rolcanlogin"
          + " AND (rolvaliduntil IS NULL OR rolvaliduntil OPERATOR(pg_catalog.>) pg_catalog.now())";
}
