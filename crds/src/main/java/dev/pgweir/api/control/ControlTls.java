package dev.pgweir.api.control;

/**
 * The control port's certificates, as PEM text. They travel in the configuration, so a push renews
 * them; new connections must use the new ones.
 *
 * @param ca signs the operator's client certificate
 * @param key PKCS#8
 */
public record ControlTls(String ca, String certificate, String key) {
  @Override
  public String toString() {
    return "ControlTls";
  }
}
