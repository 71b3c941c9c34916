package dev.pgweir.api.control;

/**
 * What the operator and a pooler pod expect of each other.
 *
 * <p>A pod runs {@code pgweir /etc/pgweir/config.json}, with a read-only root and a writable {@code
 * /tmp}. The file is a {@code PoolerConfig} that all pods share, and is read once, at start. It has
 * peer id 0 and a {@link Share#withheld withheld} share; the operator's first push brings the pod's
 * own. The ports and listen address come from its {@code listening}, and never change.
 *
 * <p>The control port speaks HTTP/1.1 with keep-alive, over TLS with the certificates in {@link
 * ControlTls}. It completes no handshake without a client certificate from that CA that is good for
 * client authentication. A caller's address proves nothing.
 *
 * <p>On SIGTERM a pod serves as before for {@code drainDelay}, then ends each client at a boundary,
 * closes its servers, and exits after {@code drainTimeout} at the latest. The control port answers,
 * and cancel requests are taken, until the end.
 */
public final class PodContract {
  public static final String CONFIG_DIRECTORY = "/etc/pgweir";
  public static final String CONFIG_FILE = "config.json";

  public static final int CLIENT_PORT = 5432;
  public static final int HTTP_PORT = 9127;
  public static final int CONTROL_PORT = 9128;

  /** Control port: GET answers 200 with a {@link PoolerReport}. */
  public static final String REPORT = "/report";

  /**
   * Control port: PUT a {@code PoolerConfig} of up to 4 MiB. The answer is 200 with a {@link
   * PoolerReport} taken after it is in force, 409 if its revision or its {@link Fleet#sequence} is
   * lower than the one in force, or 422 if it is bad. A refusal's body is the reason as plain text,
   * with no secret in it.
   */
  public static final String CONFIG = "/config";

  /**
   * Control port: PUT a {@link Fleet}, which replaces only that part of the configuration and
   * restarts the share's clock. It comes as often as once a second, so it should be cheap and log
   * nothing. The answers are those of {@link #CONFIG}.
   */
  public static final String FLEET = "/fleet";

  /** HTTP port: 200 while the event loops run. It never depends on PostgreSQL. */
  public static final String LIVE = "/livez";

  /**
   * HTTP port: 200 once the pod listens and has either had a push or waited {@link #WAIT_FOR_PUSH}
   * seconds for one; 503 before that and after SIGTERM. It never depends on PostgreSQL.
   */
  public static final String READY = "/readyz";

  /** HTTP port: Prometheus text. */
  public static final String METRICS = "/metrics";

  public static final double WAIT_FOR_PUSH = 5;

  private PodContract() {}
}
