package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;

/** What is logged, and how. */
public record Logging(
    @JsonPropertyDescription("Log each login and each new server connection.") @Default("true")
        boolean logConnections,
    @JsonPropertyDescription("Log each closed connection, with the cause.") @Default("true")
        boolean logDisconnections,
    @JsonPropertyDescription("Log the errors that the pooler itself sends to clients.")
        @Default("true")
        boolean logPoolerErrors,
    @JsonPropertyDescription("Log a line of statistics once in each statistics period.")
        @Default("true")
        boolean logStats,
    @JsonPropertyDescription(
            "Seconds over which the averages of SHOW STATS and the statistics line are taken.")
        @Default("60")
        @Min(1)
        @Max(86400)
        double statsPeriod,
    @JsonPropertyDescription(
            "0 logs events, 1 adds debugging detail, and 2 or more adds that of the libraries.")
        @Default("0")
        @Min(0)
        @Max(3)
        int verbose,
    @JsonPropertyDescription("Write logs as plain text, or as one JSON object a line.")
        @Default("text")
        LogFormat logFormat) {}
