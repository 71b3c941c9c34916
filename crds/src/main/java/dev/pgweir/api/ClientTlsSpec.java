package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.pgweir.api.settings.ClientTlsSettings;
import io.fabric8.generator.annotation.ValidationRule;

/** TLS between clients and the pooler. */
@ValidationRule(
    value = "!self.sslmode.startsWith('verify') || has(self.caSecret)",
    message = "sslmode verify-ca and verify-full need caSecret, to check client certificates")
public record ClientTlsSpec(
    @JsonUnwrapped ClientTlsSettings settings,
    @JsonPropertyDescription(
            "A Secret whose tls.crt and tls.key the pooler presents. Without one, the operator"
                + " issues a certificate for the Service from the CA in status.caCertificate.")
        String certificateSecret,
    @JsonPropertyDescription("A Secret whose ca.crt vouches for client certificates.")
        String caSecret) {}
