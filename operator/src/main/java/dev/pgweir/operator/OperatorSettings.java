package dev.pgweir.operator;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * How the operator is installed.
 *
 * @param image the pooler's image
 * @param namespace where the operator runs, and keeps its lease
 * @param watched the namespaces to serve; empty for all
 * @param http where the probes and metrics listen
 */
public record OperatorSettings(
    String image,
    String namespace,
    Set<String> watched,
    boolean leaderElection,
    InetSocketAddress http,
    Duration certificateLifetime) {
  private static final int HTTP_PORT = 8080;

  static OperatorSettings fromEnvironment(Map<String, String> environment) {
    return new OperatorSettings(
        required(environment, "PGWEIR_IMAGE", "the pooler's image"),
        required(environment, "PGWEIR_NAMESPACE", "the namespace that the operator runs in"),
        Stream.of(environment.getOrDefault("PGWEIR_WATCH_NAMESPACES", "").split(","))
            .map(String::strip)
            .filter(name -> !name.isEmpty())
            .collect(Collectors.toSet()),
        /* leaderElection= */ true,
        new InetSocketAddress(HTTP_PORT),
        Duration.ofDays(365));
  }

  private static String required(Map<String, String> environment, String name, String meaning) {
    String value = environment.getOrDefault(name, "").strip();
    if (value.isEmpty()) {
      throw new IllegalArgumentException("set " + name + " to " + meaning);
    }
    return value;
  }
}
