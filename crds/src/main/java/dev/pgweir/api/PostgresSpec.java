package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Routing;
import dev.pgweir.api.settings.ServerTlsSettings;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.Size;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where PostgreSQL is, and how to reach it. */
public record PostgresSpec(
    @JsonPropertyDescription(
            "The PostgreSQL hosts. With several, or a name with several addresses, the pooler"
                + " follows the primary unless target says otherwise.")
        @Required
        @Size(min = 1, max = 64)
        List<Host> hosts,
    @JsonUnwrapped Routing routing,
    @JsonPropertyDescription(
            "The login for checks of each host's health, role and lag. Without one, checks use the"
                + " login of a client.")
        @Nullable MonitorSpec monitor,
    @JsonPropertyDescription("TLS between the pooler and PostgreSQL.") ServerTlsSpec tls) {

  /** The login that health and role checks use. */
  public record MonitorSpec(
      @JsonPropertyDescription("A Secret with username and password keys.") @Required String secret,
      @JsonPropertyDescription("The database that checks connect to.") @Default("postgres")
          String database) {}

  /** TLS between the pooler and PostgreSQL. */
  public record ServerTlsSpec(
      @JsonUnwrapped ServerTlsSettings settings,
      @JsonPropertyDescription("A Secret whose ca.crt vouches for PostgreSQL's certificate.")
          String caSecret,
      @JsonPropertyDescription(
              "A Secret whose tls.crt and tls.key are the pooler's client certificate.")
          String certificateSecret) {}
}
