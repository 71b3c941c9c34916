package dev.pgweir.runtime.control;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.pgweir.api.control.ControlTls;
import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.settings.SettingsModule;
import dev.pgweir.runtime.control.HttpPort.Request;
import dev.pgweir.runtime.control.HttpPort.Response;
import dev.pgweir.runtime.ini.LiveConfig;
import dev.pgweir.runtime.net.Transport;
import dev.pgweir.runtime.tls.Pem;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.function.Supplier;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The pod's side of {@link PodContract}: it takes the operator's pushes, and reports. */
public final class ControlPort implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ControlPort.class);
  private static final int MAX_BODY_BYTES = 4 << 20;

  private final LiveConfig config;
  private final Supplier<PoolerReport> report;
  private final HttpPort port;
  private volatile SslContext tls;
  private volatile boolean pushed;
  private String lastRefusal = "";

  public ControlPort(
      Transport transport,
      List<InetSocketAddress> addresses,
      LiveConfig config,
      Supplier<PoolerReport> report) {
    this.config = config;
    this.report = report;
    tls = context(config.get().listening().controlTls());
    port = new HttpPort(transport, addresses, MAX_BODY_BYTES, () -> tls, this::answer);
  }

  /** Whether the operator has reached this process yet. */
  public boolean hasBeenPushedTo() {
    return pushed;
  }

  private Response answer(Request request) {
    return switch (request.method() + " " + request.path()) {
      case "GET " + PodContract.REPORT -> report();
      case "PUT " + PodContract.CONFIG ->
          push(() -> putConfig(ConfigJson.read(request.body(), PoolerConfig.class)));
      case "PUT " + PodContract.FLEET ->
          push(() -> putFleet(ConfigJson.read(request.body(), Fleet.class)));
      default -> Response.text(404, "no such method and path");
    };
  }

  /** Pushes are checked, applied and reported on under the configuration's lock. */
  private Response push(Supplier<Response> change) {
    try {
      return config.attempt(change);
    } catch (IllegalArgumentException e) {
      String reason = String.valueOf(e.getMessage());
      logRefusal(reason);
      return Response.text(422, reason);
    }
  }

  /** The operator repeats itself until the resource is mended. */
  private synchronized void logRefusal(String reason) {
    if (!reason.equals(lastRefusal)) {
      LOG.error("refused the operator's configuration, and the old one stays in force: {}", reason);
    }
    lastRefusal = reason;
  }

  private Response putConfig(PoolerConfig next) {
    PoolerConfig old = config.get();
    if (next.revision() < old.revision()) {
      return older("revision", next.revision(), old.revision());
    } else if (next.fleet().sequence() < old.fleet().sequence()) {
      return older("sequence", next.fleet().sequence(), old.fleet().sequence());
    }
    ControlTls certificates = next.listening().controlTls();
    SslContext renewed =
        certificates != null && certificates.equals(old.listening().controlTls())
            ? tls
            : context(certificates);
    config.apply(next);
    tls = renewed;
    pushed = true;
    if (next.revision() != old.revision()) {
      LOG.info("configuration revision {} is in force", next.revision());
    }
    return report();
  }

  private Response putFleet(Fleet next) {
    long sequence = config.get().fleet().sequence();
    if (next.sequence() < sequence) {
      return older("sequence", next.sequence(), sequence);
    }
    config.applyFleet(next);
    pushed = true;
    return report();
  }

  private static Response older(String what, long given, long inForce) {
    return Response.text(
        409, what + " " + given + " is older than " + inForce + ", which is in force");
  }

  private Response report() {
    try {
      return new Response(
          200, "application/json", SettingsModule.mapper().writeValueAsBytes(report.get()));
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The JDK's TLS: the traffic is slight, and its trust manager checks the key's usage. */
  private static SslContext context(@Nullable ControlTls pem) {
    if (pem == null) {
      throw new IllegalArgumentException("the control port needs listening.controlTls");
    }
    List<X509Certificate> chain = Pem.certificates("the control certificate", pem.certificate());
    try {
      return SslContextBuilder.forServer(
              Pem.privateKey("the control key", pem.key(), chain.getFirst()), chain)
          .sslProvider(SslProvider.JDK)
          .protocols("TLSv1.3")
          .clientAuth(ClientAuth.REQUIRE)
          .trustManager(Pem.certificates("the control CA", pem.ca()))
          .build();
    } catch (SSLException e) {
      throw new IllegalArgumentException(
          "the control certificates cannot be used: " + e.getMessage(), e);
    }
  }

  @Override
  public void close() {
    port.close();
  }
}
