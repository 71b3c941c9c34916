package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;

/** How long things may take, in seconds. */
public record Timeouts(
    @JsonPropertyDescription(
            "Seconds that a client may wait for a server before it is disconnected. 0 waits "
                + "forever.")
        @Default("120")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double queryWaitTimeout,
    @JsonPropertyDescription(
            "Seconds of waiting for a server after which the client gets a notice that it is "
                + "queued. 0 sends none.")
        @Default("5")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double queryWaitNotify,
    @JsonPropertyDescription(
            "Seconds that a query may run before it is cancelled and its client disconnected. 0 "
                + "is off.")
        @Default("0")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double queryTimeout,
    @JsonPropertyDescription(
            "Seconds that a transaction may stay open before its client is disconnected. 0 is "
                + "off.")
        @Default("0")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double transactionTimeout,
    @JsonPropertyDescription(
            "Seconds that a client may be idle inside a transaction before it is disconnected. 0 "
                + "is off.")
        @Default("0")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double idleTransactionTimeout,
    @JsonPropertyDescription(
            "Seconds that a client may be idle outside a transaction before it is disconnected. 0"
                + " is off.")
        @Default("0")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double clientIdleTimeout,
    @JsonPropertyDescription(
            "Seconds that a client has to log in before it is disconnected. 0 is off.")
        @Default("60")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double clientLoginTimeout,
    @JsonPropertyDescription(
            "Seconds that a cancel request may take to be delivered before it is dropped. 0 is "
                + "off.")
        @Default("10")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double cancelWaitTimeout,
    @JsonPropertyDescription(
            "Seconds that a client waits before its pool may use the reserve connections. 0 never"
                + " uses them.")
        @Default("5")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double reservePoolTimeout,
    @JsonPropertyDescription(
            "Seconds allowed for connecting and logging in to PostgreSQL before the attempt "
                + "counts as failed. 0 is off.")
        @Default("15")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double serverConnectTimeout,
    @JsonPropertyDescription(
            "The longest wait, in seconds, between attempts to reach a failing PostgreSQL. The "
                + "first retries come sooner.")
        @Default("15")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double serverLoginRetry,
    @JsonPropertyDescription(
            "Seconds that a server connection may be idle before it is closed. 0 is off.")
        @Default("600")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double serverIdleTimeout,
    @JsonPropertyDescription(
            "Age in seconds, less some jitter, at which a server connection is closed once it is "
                + "free. 0 uses each only once.")
        @Default("3600")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double serverLifetime,
    @JsonPropertyDescription(
            "Seconds that a server connection may be idle before the check query must pass for it"
                + " to be used again. 0 always checks.")
        @Default("30")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double serverCheckDelay,
    @JsonPropertyDescription(
            "Seconds that a pool may have no connections before it is dropped, with its "
                + "statistics. 0 is off.")
        @Default("0")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double poolIdleTimeout,
    @JsonPropertyDescription(
            "Seconds that a database reached through the \"*\" entry may be unused before its pools"
                + " are dropped. 0 is off.")
        @Default("3600")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double autodbIdleTimeout,
    @JsonPropertyDescription(
            "Seconds that a terminating pod goes on serving as usual, while the Service stops "
                + "sending it clients.")
        @Default("5")
        @Min(0)
        @Max(3600)
        double drainDelay,
    @JsonPropertyDescription(
            "Seconds, after the drain delay, that a terminating pod waits for open transactions "
                + "and sessions before it closes them. In the last third, sessions end between transactions.")
        @Default("30")
        @Min(0)
        @Max(86400)
        double drainTimeout) {}
