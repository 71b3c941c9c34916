package dev.pgweir.runtime.control;

import dev.pgweir.api.control.PodContract;
import dev.pgweir.runtime.control.HttpPort.Request;
import dev.pgweir.runtime.control.HttpPort.Response;
import dev.pgweir.runtime.metrics.Metrics;
import dev.pgweir.runtime.net.Transport;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** The port that needs no login. Nothing on it changes anything, or depends on PostgreSQL. */
public final class Probes implements AutoCloseable {
  private static final int STUCK_SECONDS = 10;

  private final Transport transport;
  private final Metrics metrics;
  private final BooleanSupplier ready;
  private final HttpPort port;

  public Probes(
      Transport transport,
      List<InetSocketAddress> addresses,
      Metrics metrics,
      BooleanSupplier ready) {
    this.transport = transport;
    this.metrics = metrics;
    this.ready = ready;
    port = new HttpPort(transport, addresses, 0, null, this::answer);
  }

  private Response answer(Request request) {
    if (!request.method().equals("GET") && !request.method().equals("HEAD")) {
      return Response.text(405, "only GET is allowed");
    }
    return switch (request.path()) {
      case PodContract.LIVE ->
          loopsRun() ? Response.text(200, "ok") : Response.text(503, "an event loop is stuck");
      case PodContract.READY ->
          ready.getAsBoolean()
              ? Response.text(200, "ok")
              : Response.text(503, "starting or shutting down");
      case PodContract.METRICS -> new Response(200, Metrics.CONTENT_TYPE, metrics.scrape());
      default ->
          Response.text(
              404,
              "try " + String.join(", ", PodContract.METRICS, PodContract.LIVE, PodContract.READY));
    };
  }

  private boolean loopsRun() {
    return transport.loops().stream()
        .allMatch(
            loop -> loop.submit(() -> {}).awaitUninterruptibly(STUCK_SECONDS, TimeUnit.SECONDS));
  }

  @Override
  public void close() {
    port.close();
  }
}
