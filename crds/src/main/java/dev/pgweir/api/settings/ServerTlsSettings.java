package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;

/** TLS between the pooler and PostgreSQL, without the keys and certificates. */
public record ServerTlsSettings(
    @JsonPropertyDescription(
            "As libpq's sslmode. Only verify-ca and verify-full check PostgreSQL's certificate,"
                + " and only verify-full checks its host name.")
        @Default("prefer")
        SslMode sslmode,
    @JsonPropertyDescription(
            "The TLS versions allowed: a list of tlsv1.2 and tlsv1.3, or secure or all for both.")
        @Default("secure")
        String protocols,
    @JsonPropertyDescription(
            "The TLS 1.2 cipher suites, as an OpenSSL cipher list. default, secure and fast all"
                + " mean ECDHE with AES-GCM or ChaCha20.")
        @Default("default")
        String ciphers,
    @JsonPropertyDescription(
            "The TLS 1.3 cipher suites, separated by colons. Setting any selects the JDK's TLS,"
                + " which is slower than BoringSSL.")
        @Ini("server_tls13_ciphers")
        String tls13Ciphers,
    @JsonPropertyDescription(
            "Whether to start TLS at once, which saves a round trip. Needs PostgreSQL 17 and an"
                + " sslmode of require or above.")
        @Default("false")
        boolean direct,
    @JsonPropertyDescription(
            "Whether to refuse a server that does not log the pooler in by SCRAM bound to the TLS"
                + " connection. Binding is always used where it is offered.")
        @Default("false")
        boolean requireChannelBinding,
    @JsonPropertyDescription(
            "Whether a password may be sent in the clear over a TCP connection that has no TLS."
                + " Unix sockets never need this.")
        @Default("false")
        boolean allowCleartextPassword) {}
