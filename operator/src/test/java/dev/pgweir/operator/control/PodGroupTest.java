package dev.pgweir.operator.control;

import static dev.pgweir.operator.support.Poolers.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.operator.pki.Certificates;
import dev.pgweir.operator.pki.Identity;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class PodGroupTest {
  private static Certificates issue() {
    return Certificates.fresh(null, List.of("shop"), Duration.ofDays(1), Instant.now());
  }

  @Test
  void aListenerWithAnotherPoolersCertificateIsSentNothing() throws IOException {
    Certificates ours = issue();
    Identity theirs = issue().pod();
    var requests = new AtomicInteger();
    HttpsServer listener =
        HttpsServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    listener.setHttpsConfigurator(
        new HttpsConfigurator(
            new Certificates(ours.ca(), theirs, theirs, theirs).operatorContext()));
    listener.createContext("/", _ -> requests.incrementAndGet());
    listener.start();
    var pod =
        new PodFacts(
            "shop-1",
            "1",
            Instant.now(),
            "127.0.0.1",
            5432,
            listener.getAddress().getPort(),
            true,
            false,
            "");

    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      var pods = new PodGroup(threads, Instant.now());
      eventually()
          .until(
              () -> {
                pods.poll(List.of(pod), ours, 1);
                pods.push(Settings.with(Settings.defaults(PoolerConfig.class), "revision", 1L), 1);
                return pods.view().getFirst().failure();
              },
              failure -> failure.contains("SSLHandshakeException"));

      assertThat(pods.view().getFirst().report()).isNull();
      assertThat(requests).hasValue(0);
    } finally {
      listener.stop(0);
    }
  }
}
