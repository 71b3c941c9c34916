package dev.pgweir.runtime.engine;

import static dev.pgweir.runtime.engine.Requests.call;
import static dev.pgweir.runtime.engine.Requests.join;
import static dev.pgweir.runtime.engine.Requests.prepare;
import static dev.pgweir.testkit.Request.query;
import static dev.pgweir.testkit.Request.terminate;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.api.BugDetectors;
import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.pgweir.testkit.Reply;
import dev.pgweir.testkit.Request;
import dev.pgweir.testkit.TestPostgres;
import dev.pgweir.testkit.WireClient;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Whatever bytes a client sends after its login, the pool's only server comes back clean and the
 * engine raises no internal error. With {@code JAZZER_FUZZ=1} this fuzzes; otherwise it replays the
 * seeds.
 */
@ExtendWith(LeakCheck.class)
class FrameFuzzTest {
  private static final List<String> LOOPBACK = List.of("localhost", TestPostgres.HOST);

  @AutoClose private static Rig rig;
  private static WireClient bystander;
  private static List<String> clean;

  static Stream<byte[]> seeds() {
    return LongStream.range(0, 40)
        .mapToObj(Steps::of)
        .map(steps ->
            steps.stream()
                .filter(Step.Send.class::isInstance)
                .map(step -> ((Step.Send) step).requests())
                .toList())
        .map(requests -> Request.encode(join(requests)));
  }

  @MethodSource("seeds")
  @FuzzTest(maxDuration = "10m")
  void anyBytesHarmOnlyTheirSender(byte[] bytes) {
    // Jazzer takes any connection for a finding, unless each run tells it of the rig's own.
    BugDetectors.allowNetworkConnections((host, _) -> LOOPBACK.contains(host));
    if (rig == null) {
      rig = new Rig().set("pool_mode=transaction", "default_pool_size=1", "log_pooler_errors=0");
      rig.given(Steps.SCHEMA);
      bystander = rig.client();
      bystander.send(prepare("a", Oracle.SETTINGS)).readSuccess();
      clean = look();
    }
    try (WireClient client = rig.login().connect()) {
      client.splitInto(Math.max(1, bytes.length / 3)).sendBytes(bytes).send(terminate());
      while (!client.isSilentFor(Duration.ofMillis(5)) && client.readOrEnd() != null) {
        // Reads until the pooler hangs up, or waits for the rest of a frame.
      }
    } catch (UncheckedIOException _) {
      // The pooler hung up before all was sent.
    }
    assertThat(look()).isEqualTo(clean);
  }

  private static List<String> look() {
    return Reply.transcript(bystander.exchange(join(call("a"), query(Oracle.HOLDINGS))));
  }
}
