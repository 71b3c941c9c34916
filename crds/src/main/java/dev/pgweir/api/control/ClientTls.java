package dev.pgweir.api.control;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.pgweir.api.settings.ClientTlsSettings;
import dev.pgweir.api.settings.Ini;

/**
 * TLS between clients and the pooler. The texts are PEM, and "" means unset.
 *
 * @param cert the pooler's certificate, followed by its chain
 * @param key the pooler's private key, as PKCS #8, PKCS #1 or SEC 1
 * @param ca the certificates that vouch for client certificates
 */
public record ClientTls(
    @Ini("client_tls_") ClientTlsSettings settings,
    @JsonPropertyDescription("The PEM file of the certificate shown to clients, and its chain.")
        @Ini(value = "client_tls_cert_file", file = true)
        String cert,
    @JsonPropertyDescription("The PEM file of that certificate's private key.")
        @Ini(value = "client_tls_key_file", file = true)
        String key,
    @JsonPropertyDescription("The PEM file of the CAs that vouch for clients.")
        @Ini(value = "client_tls_ca_file", file = true)
        String ca) {
  @Override
  public String toString() {
    return "ClientTls[" + settings + "]";
  }
}
