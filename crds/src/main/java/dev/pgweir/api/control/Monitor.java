package dev.pgweir.api.control;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.pgweir.api.settings.Ini;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Required;

/** The login that health and role checks use. */
public record Monitor(
    @JsonPropertyDescription(
            "The user that checks each host's health, role and lag. Without one, checks use the "
                + "login of a client.")
        @Ini("monitor_user")
        @Required
        String user,
    @JsonPropertyDescription("That user's password. If empty, its entry in the user list is used.")
        @Ini(value = "monitor_password", secret = true)
        String password,
    @JsonPropertyDescription("The database that those checks connect to.")
        @Default("postgres")
        @Ini("monitor_dbname")
        String database) {
  @Override
  public String toString() {
    return "Monitor[user=" + user + ", database=" + database + "]";
  }
}
