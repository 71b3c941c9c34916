package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Limits;
import dev.pgweir.api.settings.Logging;
import dev.pgweir.api.settings.Network;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.Pooling;
import dev.pgweir.api.settings.Timeouts;
import dev.pgweir.api.settings.UserOverrides;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.model.annotation.SpecReplicas;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What the user asks for. Everything but {@link #pods} applies without a restart. */
@ValidationRule(
    value =
        "!has(self.limits) || self.limits.maxDbConnections == 0"
            + " || self.limits.maxDbConnections >= self.replicas",
    message = "limits.maxDbConnections is a total over all pods, so it must be at least replicas")
@ValidationRule(
    value =
        "!has(self.limits) || self.limits.maxUserConnections == 0"
            + " || self.limits.maxUserConnections >= self.replicas",
    message = "limits.maxUserConnections is a total over all pods, so it must be at least replicas")
@ValidationRule(
    value =
        "!has(self.limits) || self.limits.defaultPoolSize == 0"
            + " || self.limits.minPoolSize <= self.limits.defaultPoolSize",
    message = "limits.minPoolSize must not be above limits.defaultPoolSize")
@ValidationRule(
    value = "!has(self.databases) || !('pgbouncer' in self.databases)",
    message = "the database name pgbouncer belongs to the console")
@ValidationRule(
    value = "!self.onlyListedDatabases || (has(self.databases) && size(self.databases) > 0)",
    message = "onlyListedDatabases needs at least one entry in databases")
public record ConnectionPoolerSpec(
    @JsonPropertyDescription("The number of pooler pods.")
        @Default("1")
        @Min(0)
        @Max(500)
        @SpecReplicas
        int replicas,
    @JsonPropertyDescription(
            "When a server goes back to its pool: when the client leaves (session), after each"
                + " transaction, or after each statement, which forbids transaction blocks.")
        @Default("session")
        PoolMode poolMode,
    @JsonPropertyDescription(
            "Hold clients in their queues and close servers as they come free, so that PostgreSQL"
                + " can be restarted. The Paused condition turns true when all are closed.")
        @Default("false")
        boolean paused,
    @JsonPropertyDescription("Where PostgreSQL is, and how to reach it.") @Required
        PostgresSpec postgres,
    @JsonPropertyDescription("Who may log in, and how.") @Required AuthSpec auth,
    @JsonPropertyDescription("TLS between clients and the pooler.") ClientTlsSpec tls,
    @JsonPropertyDescription("How many connections, statements and bytes are allowed.")
        Limits limits,
    @JsonPropertyDescription("How long things may take, in seconds.") Timeouts timeouts,
    @JsonPropertyDescription("How servers are handed out, checked and reset.") Pooling pooling,
    @JsonPropertyDescription("TCP options, name resolution and the PROXY protocol.")
        Network network,
    @JsonPropertyDescription("What the pods log, and how.") Logging logging,
    @JsonPropertyDescription(
            "Aliases and overrides, by the database name that clients use. The name \"*\" stands"
                + " for all that are not listed.")
        Map<String, DatabaseSpec> databases,
    @JsonPropertyDescription(
            "Refuse database names that are not in databases, instead of passing them on.")
        @Default("false")
        boolean onlyListedDatabases,
    @JsonPropertyDescription("Overrides by user name.") Map<String, UserOverrides> users,
    @JsonPropertyDescription("The pods' size and placement. A change here replaces the pods.")
        PodsSpec pods,
    @JsonPropertyDescription("The Service, which has this resource's name and port 5432.")
        ServiceOptions service,
    @JsonPropertyDescription("The NetworkPolicy that keeps the control port for the operator.")
        NetworkPolicyOptions networkPolicy) {

  /** What is wrong in ways that a field's own range does not show. */
  List<String> problems() {
    var problems = new ArrayList<String>();
    if (postgres.hosts().isEmpty()) {
      problems.add("postgres.hosts needs at least one host");
    }
    Stream.concat(
            postgres.hosts().stream(),
            databases.values().stream().flatMap(database -> database.hosts().stream()))
        .map(Host::host)
        .filter(host -> !host.matches("[\\w.-]*|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*"))
        .distinct()
        .forEach(host ->
            problems.add(
                "host \"%s\" must be one DNS name or IP address, without a port".formatted(host)));
    return problems;
  }
}
