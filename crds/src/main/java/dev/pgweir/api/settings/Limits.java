package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;

/** How many connections, statements and bytes are allowed. */
public record Limits(
    @JsonPropertyDescription(
            "Server connections for each pair of user and database, in each process or pod. "
                + "Further clients wait. 0 is unlimited.")
        @Default("20")
        @Min(0)
        @Max(1000000)
        int defaultPoolSize,
    @JsonPropertyDescription(
            "Server connections to keep open in a pool that has a client or a forced user, even "
                + "when idle.")
        @Default("0")
        @Min(0)
        @Max(1000000)
        int minPoolSize,
    @JsonPropertyDescription(
            "Extra server connections that a full pool may open for clients that have waited for "
                + "the reserve pool timeout.")
        @Default("0")
        @Min(0)
        @Max(1000000)
        int reservePoolSize,
    @JsonPropertyDescription(
            "Client connections in each process or pod. Further clients are refused.")
        @Default("5000")
        @Min(1)
        @Max(1000000)
        int maxClientConn,
    @JsonPropertyDescription(
            "Server connections for each database entry, over all users, and under the operator "
                + "over all pods. Further clients wait. 0 is unlimited.")
        @Default("0")
        @Min(0)
        @Max(1000000)
        int maxDbConnections,
    @JsonPropertyDescription(
            "Server connections for each user, over all databases, and under the operator over "
                + "all pods. Further clients wait. 0 is unlimited.")
        @Default("0")
        @Min(0)
        @Max(1000000)
        int maxUserConnections,
    @JsonPropertyDescription(
            "Client connections for each database entry, in each process or pod. Further clients "
                + "are refused. 0 is unlimited.")
        @Default("0")
        @Min(0)
        @Max(1000000)
        int maxDbClientConnections,
    @JsonPropertyDescription(
            "Client connections for each user, in each process or pod. Further clients are "
                + "refused. 0 is unlimited.")
        @Default("0")
        @Min(0)
        @Max(1000000)
        int maxUserClientConnections,
    @JsonPropertyDescription(
            "Prepared statements kept on each server connection. Past it, the least recently used"
                + " is closed, and prepared again when needed.")
        @Default("200")
        @Min(0)
        @Max(1000000)
        int maxPreparedStatements,
    @JsonPropertyDescription(
            "Prepared statements that one client may hold. Preparing another is an error.")
        @Default("20000")
        @Min(1)
        @Max(10000000)
        int maxClientPreparedStatements,
    @JsonPropertyDescription(
            "Bytes of prepared statement text that one client may hold. Preparing more is an "
                + "error.")
        @Default("33554432")
        @Min(1024)
        @Max(Integer.MAX_VALUE)
        int maxClientPreparedBytes,
    @JsonPropertyDescription(
            "Bytes in one protocol message. A larger one closes the connection. 0 is unlimited.")
        @Default("2147483647")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        int maxPacketSize,
    @JsonPropertyDescription(
            "Pools in each process or pod. A client that needs another is refused.")
        @Default("10000")
        @Min(1)
        @Max(1000000)
        int maxPools,
    @JsonPropertyDescription("Clients that may be logging in at once, in each process or pod.")
        @Default("2000")
        @Min(1)
        @Max(1000000)
        int maxPendingLogins) {}
