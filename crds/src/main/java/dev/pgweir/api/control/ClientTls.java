package dev.pgweir.api.control;

import dev.pgweir.api.settings.ClientTlsSettings;

/**
 * TLS between clients and the pooler. The texts are PEM, and "" means unset.
 *
 * @param cert the pooler's certificate, followed by its chain
 * @param key the pooler's private key, as PKCS #8, PKCS #1 or SEC 1
 * @param ca the certificates that vouch for client certificates
 */
public record ClientTls(ClientTlsSettings settings, String cert, String key, String ca) {
  @Override
  public String toString() {
    return "ClientTls[" + settings + "]";
  }
}
