package dev.pgweir.api.control;

import dev.pgweir.api.settings.ServerTlsSettings;

/**
 * TLS between the pooler and PostgreSQL. The texts are PEM, and "" means unset.
 *
 * @param cert the pooler's certificate, followed by its chain
 * @param key the pooler's private key, as PKCS #8, PKCS #1 or SEC 1
 * @param ca the certificates that vouch for PostgreSQL's certificate
 */
public record ServerTls(ServerTlsSettings settings, String cert, String key, String ca) {
  @Override
  public String toString() {
    return "ServerTls[" + settings + "]";
  }
}
