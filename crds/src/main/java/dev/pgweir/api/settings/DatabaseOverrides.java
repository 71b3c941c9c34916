package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import org.jspecify.annotations.Nullable;

/** Settings for one database entry. Each that is null has the global value. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record DatabaseOverrides(
    @JsonPropertyDescription("The pool mode for this database.") @Nullable PoolMode poolMode,
    @JsonPropertyDescription(
            "Server connections for each user of this database, in each process or pod. 0 is "
                + "unlimited.")
        @Min(0)
        @Max(1000000)
        @Nullable Integer poolSize,
    @JsonPropertyDescription("Server connections to keep open in each pool of this database.")
        @Min(0)
        @Max(1000000)
        @Nullable Integer minPoolSize,
    @JsonPropertyDescription(
            "Extra server connections that each full pool of this database may open.")
        @Min(0)
        @Max(1000000)
        @Nullable Integer reservePoolSize,
    @JsonPropertyDescription(
            "Server connections for this database, over all users, and under the operator over "
                + "all pods. 0 is unlimited.")
        @Min(0)
        @Max(1000000)
        @Nullable Integer maxDbConnections,
    @JsonPropertyDescription(
            "Client connections for this database, in each process or pod. 0 is unlimited.")
        @Min(0)
        @Max(1000000)
        @Nullable Integer maxDbClientConnections,
    @JsonPropertyDescription(
            "Seconds that a client of this database may wait for a server. 0 waits forever.")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        @Nullable Double queryWaitTimeout,
    @JsonPropertyDescription(
            "Age in seconds at which a server connection of this database is closed once it is "
                + "free.")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        @Nullable Double serverLifetime,
    @JsonPropertyDescription(
            "SQL run on each new server connection before any client uses it. An error in it is "
                + "logged and ignored.")
        @Nullable String connectQuery,
    @JsonPropertyDescription("The client_encoding that server connections start with.")
        @Nullable String clientEncoding,
    @JsonPropertyDescription("The DateStyle that server connections start with.")
        @Nullable String datestyle,
    @JsonPropertyDescription("The TimeZone that server connections start with.")
        @Nullable String timezone) {}
