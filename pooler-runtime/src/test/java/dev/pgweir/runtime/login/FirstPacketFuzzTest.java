package dev.pgweir.runtime.login;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.wire.PgException;
import dev.pgweir.testkit.Fields;
import dev.pgweir.testkit.WireClient;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs on its seeds and kept findings, and fuzzes with JAZZER_FUZZ=1. */
class FirstPacketFuzzTest {
  static Stream<byte[]> packets() {
    var login = WireClient.to(1).user("é".repeat(40)).database("shop");
    return Stream.of(
        login.startupPacket(),
        login.minorVersion(9).parameter("_pq_.x", "1").startupPacket(),
        new Fields().int32(Handshake.SSL_REQUEST).toPacket(),
        new Fields().int32(Handshake.CANCEL_REQUEST).int32(1).int32(2).toPacket());
  }

  @MethodSource("packets")
  @FuzzTest(maxDuration = "10m")
  void anyBytesGiveAPacketAWaitOrARefusal(byte[] input) {
    ByteBuf in = Unpooled.wrappedBuffer(input);
    try {
      FirstPacket packet = FirstPacket.read(in);
      assertThat(in.readerIndex()).isEqualTo(packet == null ? 0 : in.getInt(0));
      if (packet instanceof FirstPacket.Start start) {
        assertThat(start.startup().user().getBytes(UTF_8).length).isBetween(1, 63);
        assertThat(start.startup().database().getBytes(UTF_8).length).isBetween(1, 63);
        assertThat(start.startup().parameters()).doesNotContainKeys("user", "database", "");
      }
    } catch (PgException refused) {
      assertThat(refused.error().isFatal()).isTrue();
    }
  }
}
