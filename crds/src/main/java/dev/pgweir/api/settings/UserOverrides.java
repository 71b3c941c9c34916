package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import org.jspecify.annotations.Nullable;

/** Settings for one user. Each that is null has the database's value, or else the global one. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record UserOverrides(
    @JsonPropertyDescription("The pool mode for this user.") @Nullable PoolMode poolMode,
    @JsonPropertyDescription(
            "Server connections for this user in each database, in each process or pod. 0 is "
                + "unlimited.")
        @Min(0)
        @Max(1000000)
        @Nullable Integer poolSize,
    @JsonPropertyDescription("Extra server connections that each full pool of this user may open.")
        @Min(0)
        @Max(1000000)
        @Nullable Integer reservePoolSize,
    @JsonPropertyDescription(
            "Server connections for this user, over all databases, and under the operator over "
                + "all pods. 0 is unlimited.")
        @Min(0)
        @Max(1000000)
        @Nullable Integer maxUserConnections,
    @JsonPropertyDescription(
            "Client connections for this user, in each process or pod. 0 is unlimited.")
        @Min(0)
        @Max(1000000)
        @Nullable Integer maxUserClientConnections,
    @JsonPropertyDescription("Seconds that a query of this user may run. 0 is off.")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        @Nullable Double queryTimeout,
    @JsonPropertyDescription(
            "Seconds that a client of this user may wait for a server. 0 waits forever.")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        @Nullable Double queryWaitTimeout,
    @JsonPropertyDescription(
            "Seconds that a client of this user may be idle inside a transaction. 0 is off.")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        @Nullable Double idleTransactionTimeout,
    @JsonPropertyDescription("Seconds that a transaction of this user may stay open. 0 is off.")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        @Nullable Double transactionTimeout,
    @JsonPropertyDescription(
            "Seconds that a client of this user may be idle outside a transaction. 0 is off.")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        @Nullable Double clientIdleTimeout) {}
