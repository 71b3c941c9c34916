package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;

/** TLS between clients and the pooler, without the keys and certificates. */
public record ClientTlsSettings(
    @JsonPropertyDescription(
            "disable refuses TLS, allow and prefer offer it, and require demands it. verify-ca and"
                + " verify-full also demand a client certificate from the CA. Without a certificate"
                + " for the pooler, allow and prefer offer nothing.")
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
        @Ini("client_tls13_ciphers")
        String tls13Ciphers,
    @JsonPropertyDescription("The key exchange groups, separated by colons, or auto.")
        @Default("auto")
        String ecdhcurve) {}
