package dev.pgweir.runtime.tls;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.slf4j.LoggerFactory;

/**
 * The versions, cipher suites and groups of one side, read from PgBouncer's spelling. An empty list
 * means the default.
 *
 * @param side "client" or "server", as the names of the settings begin
 */
record TlsPolicy(
    String side,
    List<String> protocols,
    List<String> ciphers,
    List<String> tls13Ciphers,
    List<String> groups) {

  private static final List<String> TLS13_CIPHERS =
      List.of("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256");

  private static final List<String> VERSIONS = List.of("TLSv1.2", "TLSv1.3");
  private static final Pattern SEPARATOR = Pattern.compile("[\\s,:]+");

  static TlsPolicy parse(
      String side, String protocols, String ciphers, String tls13Ciphers, String groups) {
    List<String> tls13 = words(tls13Ciphers);
    for (String suite : tls13) {
      if (!TLS13_CIPHERS.contains(suite)) {
        throw new IllegalArgumentException(
            "failed to set the TLSv1.3 cipher suites: %s_tls13_ciphers names %s, which is not in %s"
                .formatted(side, suite, TLS13_CIPHERS));
      }
    }
    return new TlsPolicy(
        side,
        versions(side, protocols),
        ciphers(side, ciphers),
        tls13.containsAll(TLS13_CIPHERS) ? List.of() : tls13,
        words(groups).stream()
            .filter(group -> !group.equalsIgnoreCase("auto"))
            .map(group -> group(side, group))
            .toList());
  }

  /** The standard names of the suites of both versions. */
  List<String> suites() {
    var suites = new ArrayList<>(tls13Ciphers.isEmpty() ? TLS13_CIPHERS : tls13Ciphers);
    suites.addAll(ciphers);
    return suites;
  }

  private static List<String> ciphers(String side, String text) {
    List<String> ciphers =
        CipherList.select(
            switch (text.strip().toLowerCase(Locale.ROOT)) {
              case "", "default", "secure", "fast", "normal" -> List.of("AESGCM", "CHACHA20");
              case "compat", "legacy", "insecure", "all" -> List.of("ALL");
              default -> words(text);
            });
    if (ciphers.isEmpty()) {
      throw new IllegalArgumentException(
          side + "_tls_ciphers selects none of the suites, which are ECDHE with AES or ChaCha20");
    }
    return ciphers;
  }

  private static List<String> versions(String side, String text) {
    var chosen = new TreeSet<String>();
    var words = new ArrayList<>(words(text.toLowerCase(Locale.ROOT)));
    if (words.isEmpty() || words.getFirst().startsWith("!")) {
      words.addFirst("all");
    }
    for (String word : words) {
      boolean without = word.startsWith("!");
      List<String> named =
          switch (without ? word.substring(1) : word) {
            case "all", "secure", "default", "legacy", "tlsv1" -> VERSIONS;
            case "tlsv1.2" -> List.of("TLSv1.2");
            case "tlsv1.3" -> List.of("TLSv1.3");
            case "tlsv1.0", "tlsv1.1" -> {
              if (!without) {
                LoggerFactory.getLogger(TlsPolicy.class)
                    .warn("{}_tls_protocols: {} is broken, and is never used", side, word);
              }
              yield List.of();
            }
            default ->
                throw new IllegalArgumentException(
                    "%s_tls_protocols: unknown version %s; use tlsv1.2, tlsv1.3 or secure"
                        .formatted(side, word));
          };
      if (without) {
        named.forEach(chosen::remove);
      } else {
        chosen.addAll(named);
      }
    }
    if (chosen.isEmpty()) {
      throw new IllegalArgumentException(side + "_tls_protocols must allow tlsv1.2 or tlsv1.3");
    }
    return List.copyOf(chosen);
  }

  private static String group(String side, String name) {
    return switch (name.toLowerCase(Locale.ROOT)) {
      case "x25519" -> "x25519";
      case "prime256v1", "secp256r1", "p-256" -> "secp256r1";
      case "secp384r1", "p-384" -> "secp384r1";
      case "secp521r1", "p-521" -> "secp521r1";
      default ->
          throw new IllegalArgumentException(
              "%s_tls_ecdhcurve: unknown group %s; use auto, x25519, prime256v1, secp384r1 or"
                      .formatted(side, name)
                  + " secp521r1");
    };
  }

  private static List<String> words(String text) {
    return Arrays.stream(SEPARATOR.split(text)).filter(word -> !word.isEmpty()).toList();
  }
}
