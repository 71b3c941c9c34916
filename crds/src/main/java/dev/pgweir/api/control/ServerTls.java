package dev.pgweir.api.control;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.pgweir.api.settings.Ini;
import dev.pgweir.api.settings.ServerTlsSettings;

/**
 * TLS between the pooler and PostgreSQL. The texts are PEM, and "" means unset.
 *
 * @param cert the pooler's certificate, followed by its chain
 * @param key the pooler's private key, as PKCS #8, PKCS #1 or SEC 1
 * @param ca the certificates that vouch for PostgreSQL's certificate
 */
public record ServerTls(
    @Ini("server_tls_") ServerTlsSettings settings,
    @JsonPropertyDescription("The PEM file of the certificate shown to PostgreSQL, and its chain.")
        @Ini(value = "server_tls_cert_file", file = true)
        String cert,
    @JsonPropertyDescription("The PEM file of that certificate's private key.")
        @Ini(value = "server_tls_key_file", file = true)
        String key,
    @JsonPropertyDescription("The PEM file of the CAs that vouch for PostgreSQL.")
        @Ini(value = "server_tls_ca_file", file = true)
        String ca) {
  @Override
  public String toString() {
    return "ServerTls[" + settings + "]";
  }
}
