package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.model.annotation.LabelSelector;
import io.fabric8.kubernetes.model.annotation.StatusReplicas;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the pods report. Numbers that move with traffic are written at most every ten seconds. */
@JsonInclude(JsonInclude.Include.NON_NULL)
@JsonIgnoreProperties(ignoreUnknown = true)
public record ConnectionPoolerStatus(
    @JsonPropertyDescription("The generation of the spec that this status is about.")
        long observedGeneration,
    @JsonPropertyDescription(
            "Ready, ConfigApplied, PostgresReachable, WithinLimits, PinsFillPool and Paused.")
        List<Condition> conditions,
    @JsonPropertyDescription("Pods that are not terminating.") @StatusReplicas int replicas,
    @JsonPropertyDescription("Pods that take clients.") int readyReplicas,
    @JsonPropertyDescription("Ready pods out of those asked for, as 2/3.") String ready,
    @JsonPropertyDescription("The pods' labels, for autoscalers.") @LabelSelector String selector,
    @JsonPropertyDescription("Connected clients, over all pods.") int clients,
    @JsonPropertyDescription("Clients that wait for a server, over all pods.") int waiting,
    @JsonPropertyDescription("Connections to PostgreSQL, over all pods.") int servers,
    @JsonPropertyDescription("Each address of each PostgreSQL host, as the pods see it.")
        List<HostStatus> hosts,
    @JsonPropertyDescription("The CA, as PEM, of the certificate that the operator issues.")
        @Nullable String caCertificate) {

  public ConnectionPoolerStatus {
    conditions = conditions == null ? List.of() : conditions;
    hosts = hosts == null ? List.of() : hosts;
  }

  public Optional<Condition> condition(String type) {
    return conditions.stream().filter(condition -> type.equals(condition.getType())).findAny();
  }

  /** One address of one PostgreSQL host. */
  @JsonInclude(JsonInclude.Include.NON_EMPTY)
  @JsonIgnoreProperties(ignoreUnknown = true)
  public record HostStatus(
      @JsonPropertyDescription("As in the spec.") String host,
      @JsonPropertyDescription("As in the spec.") int port,
      @JsonPropertyDescription("The address that the name resolved to.") @Nullable String address,
      @JsonPropertyDescription("primary, standby, or unknown until a login has shown it.")
          String role,
      @JsonPropertyDescription("up, down if any pod cannot reach it, or unknown.") String health,
      @JsonPropertyDescription("How far a standby is behind, in whole seconds.")
          @Nullable Long lagSeconds,
      @JsonPropertyDescription("Why it is down or out of use.") @Nullable String detail) {}
}
