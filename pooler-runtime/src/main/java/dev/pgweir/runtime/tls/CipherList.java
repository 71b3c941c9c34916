package dev.pgweir.runtime.tls;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * Applies an OpenSSL cipher list, such as {@code HIGH:!aNULL}, to the TLS 1.2 suites that both
 * BoringSSL and the JDK have with forward secrecy. Netty takes only the names of single suites.
 */
final class CipherList {
  /**
   * A suite.
   *
   * @param name the standard name
   * @param selectors the words of a cipher list that select it
   */
  private record Suite(String name, Set<String> selectors) {}

  private static final List<Suite> SUITES = new ArrayList<>();

  static {
    add("AES_128_GCM_SHA256", "AES128-GCM-SHA256", "AES AES128 AESGCM TLSv1.2");
    add("AES_256_GCM_SHA384", "AES256-GCM-SHA384", "AES AES256 AESGCM TLSv1.2");
    add("CHACHA20_POLY1305_SHA256", "CHACHA20-POLY1305", "CHACHA20 TLSv1.2");
    add("AES_128_CBC_SHA", "AES128-SHA", "AES AES128 CBC SHA SHA1 TLSv1 TLSv1.0");
    add("AES_256_CBC_SHA", "AES256-SHA", "AES AES256 CBC SHA SHA1 TLSv1 TLSv1.0");
  }

  private CipherList() {}

  private static void add(String cipher, String openSslCipher, String selectors) {
    for (String key : List.of("ECDSA", "RSA")) {
      String name = "TLS_ECDHE_" + key + "_WITH_" + cipher;
      String words =
          "%s ECDHE-%s-%s a%s %s ALL DEFAULT HIGH ECDH ECDHE EECDH kECDHE kEECDH"
              .formatted(name, key, openSslCipher, key, selectors);
      // A bare RSA means RSA key exchange, which none of these has.
      SUITES.add(
          new Suite(name, Set.of((key.equals("RSA") ? words : words + " ECDSA").split(" "))));
    }
  }

  /** The standard names, best first. As in OpenSSL, an unknown word selects nothing. */
  static List<String> select(List<String> rules) {
    var chosen = new LinkedHashSet<String>();
    var banned = new ArrayList<String>();
    for (String rule : rules) {
      List<String> words = Arrays.asList(rule.replaceFirst("^[!+-]", "").split("\\+"));
      List<String> named =
          SUITES.stream()
              .filter(suite -> !words.isEmpty() && suite.selectors.containsAll(words))
              .map(Suite::name)
              .toList();
      switch (rule.charAt(0)) {
        case '!' -> banned.addAll(named);
        case '-' -> named.forEach(chosen::remove);
        case '+' -> named.stream().filter(chosen::contains).forEach(chosen::addLast);
        default -> chosen.addAll(named);
      }
    }
    banned.forEach(chosen::remove);
    return List.copyOf(chosen);
  }
}
