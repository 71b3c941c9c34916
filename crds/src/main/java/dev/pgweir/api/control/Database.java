package dev.pgweir.api.control;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.pgweir.api.settings.DatabaseOverrides;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Ini;
import dev.pgweir.api.settings.Routing;
import java.util.List;

/** One name that clients may connect to, and where it leads. */
public record Database(
    @JsonPropertyDescription("The PostgreSQL hosts.") @Ini(Ini.NONE) List<Host> hosts,
    @JsonPropertyDescription("Which of the hosts to use.") Routing routing,
    @JsonPropertyDescription(
            "The database's name in PostgreSQL. Empty is the name that the client asked for.")
        String dbname,
    @JsonPropertyDescription(
            "The user that all server connections log in as, so that the entry has one pool. "
                + "Empty is the user of each client.")
        String user,
    @JsonPropertyDescription("That user's password. If empty, its entry in the user list is used.")
        @Ini(secret = true)
        String password,
    @JsonPropertyDescription(
            "The user that looks up passwords for this database. Empty is the global one.")
        String authUser,
    @JsonPropertyDescription(
            "The SQL that looks up passwords for this database. Empty is the global one.")
        String authQuery,
    @JsonPropertyDescription(
            "The database entry in which to look up passwords. Empty is the global one.")
        String authDbname,
    @JsonPropertyDescription("Pool settings for this entry.") DatabaseOverrides overrides) {
  @Override
  public String toString() {
    return "Database[hosts=" + hosts + ", dbname=" + dbname + ", user=" + user + "]";
  }
}
