package dev.pgweir.operator.control;

import static dev.pgweir.operator.support.Poolers.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.Peer;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.control.Share;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.SettingsModule;
import dev.pgweir.operator.pki.Certificates;
import dev.pgweir.operator.pki.Identity;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class PodGroupTest {
  private static final PoolerConfig CONFIG =
      Settings.with(Settings.defaults(PoolerConfig.class), "revision", 1L);

  private final Certificates ours = issue();
  private final List<HttpsServer> listeners = new ArrayList<>();
  @AutoClose private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
  private final PodGroup pods = new PodGroup(threads, Instant.now());

  private static Certificates issue() {
    return Certificates.fresh(null, List.of("shop"), Duration.ofDays(1), Instant.now());
  }

  /** A pod from before the operator's start, whose control port shows this certificate. */
  private PodFacts pod(int clientPort, Identity shown, HttpHandler handler) throws IOException {
    HttpsServer listener =
        HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    listener.setHttpsConfigurator(
        new HttpsConfigurator(new Certificates(ours.ca(), shown, shown, shown).operatorContext()));
    listener.createContext("/", handler);
    listener.start();
    listeners.add(listener);
    String name = "shop-" + clientPort;
    int controlPort = listener.getAddress().getPort();
    return new PodFacts(
        name, name, Instant.EPOCH, "127.0.0.1", clientPort, controlPort, true, false, "");
  }

  @AfterEach
  void stopListeners() {
    listeners.forEach(listener -> listener.stop(0));
  }

  @Test
  void aListenerWithAnotherPoolersCertificateIsSentNothing() throws IOException {
    var requests = new AtomicInteger();
    PodFacts pod = pod(5432, issue().pod(), _ -> requests.incrementAndGet());

    eventually()
        .until(
            () -> {
              pods.poll(List.of(pod), ours, 1);
              pods.push(CONFIG, 1);
              return pods.view().getFirst().failure();
            },
            failure -> failure.contains("SSLHandshakeException"));

    assertThat(pods.view().getFirst().report()).isNull();
    assertThat(requests).hasValue(0);
  }

  @Test
  void aPodThatHasYetToAnswerANewOperatorStaysAPeer() throws IOException {
    var silentPeer = new Peer(2, "127.0.0.1", 5002);
    var peers = List.of(new Peer(1, "127.0.0.1", 5001), silentPeer, new Peer(3, "127.0.0.1", 5003));
    var fleet = new AtomicReference<>(new Fleet(1, peers, Share.WHOLE));
    PodFacts answering = pod(5001, ours.pod(), exchange -> answer(exchange, fleet));
    PodFacts silent = pod(5002, ours.pod(), HttpExchange::close);

    eventually()
        .until(() -> {
          pods.poll(List.of(answering, silent), ours, 2);
          pods.push(CONFIG, 2);
          return fleet.get().sequence() > 0;
        });

    assertThat(fleet.get().peers()).containsExactly(peers.getFirst(), silentPeer);
  }

  private static void answer(HttpExchange exchange, AtomicReference<Fleet> fleet)
      throws IOException {
    if (exchange.getRequestURI().getPath().equals(PodContract.FLEET)) {
      fleet.set(SettingsModule.mapper().readValue(exchange.getRequestBody(), Fleet.class));
    }
    var report =
        new PoolerReport(
            1, fleet.get(), 0, Map.of(), Map.of(), 0, 0, 0, List.of(), false, false, List.of(), "");
    exchange.sendResponseHeaders(200, 0);
    SettingsModule.mapper().writeValue(exchange.getResponseBody(), report);
  }
}
