package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import java.util.List;

/** TCP options, name resolution and the PROXY protocol. */
public record Network(
    @JsonPropertyDescription(
            "Send TCP keepalives to clients and servers, so that dead peers are noticed.")
        @Default("true")
        boolean tcpKeepalive,
    @JsonPropertyDescription(
            "Unanswered keepalives after which a connection is dead. 0 uses the system's value.")
        @Default("0")
        @Min(0)
        @Max(127)
        int tcpKeepcnt,
    @JsonPropertyDescription(
            "Seconds of silence before the first keepalive. 0 uses the system's value.")
        @Default("0")
        @Min(0)
        @Max(32767)
        int tcpKeepidle,
    @JsonPropertyDescription("Seconds between keepalives. 0 uses the system's value.")
        @Default("0")
        @Min(0)
        @Max(32767)
        int tcpKeepintvl,
    @JsonPropertyDescription(
            "Milliseconds that sent data may stay unacknowledged before the connection is closed."
                + " 0 uses the system's value.")
        @Default("0")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        int tcpUserTimeout,
    @JsonPropertyDescription(
            "Bytes in each socket's send and receive buffer. 0 lets the system size them.")
        @Default("0")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        int tcpSocketBuffer,
    @JsonPropertyDescription(
            "Seconds for which the addresses of a host name are used before it is looked up "
                + "again.")
        @Default("15")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double dnsMaxTtl,
    @JsonPropertyDescription("The longest wait, in seconds, before a failed lookup is tried again.")
        @Default("15")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double dnsNxdomainTtl,
    @JsonPropertyDescription(
            "Addresses or CIDR ranges of load balancers whose connections must start with a PROXY"
                + " protocol header, version 1 or 2.")
        List<String> proxyProtocolSources) {}
