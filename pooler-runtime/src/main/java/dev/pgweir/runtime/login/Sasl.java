package dev.pgweir.runtime.login;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.pgweir.runtime.login.Attempt.Step;
import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import java.util.List;

/** The opening of a SASL exchange, which SCRAM and OAuth share. */
final class Sasl {
  /**
   * The client's choice and its first message.
   *
   * @param message one character a byte
   */
  record First(String mechanism, String message) {}

  private Sasl() {}

  static void begin(Attempt attempt, List<String> offered, int maxMessage, Step<First> step) {
    byte[] list = (String.join("\0", offered) + "\0\0").getBytes(ISO_8859_1);
    attempt.ask(
        Handshake.AUTH_SASL,
        list,
        maxMessage,
        body -> {
          String mechanism = Frames.readString(body);
          if (!offered.contains(mechanism)) {
            throw violation("client selected an invalid SASL authentication mechanism");
          }
          if (body.readableBytes() < Integer.BYTES) {
            throw violation("malformed SASL message");
          }
          int length = body.readInt();
          if (length == body.readableBytes()) {
            step.take(new First(mechanism, body.toString(ISO_8859_1)));
          } else if (length == -1 && !body.isReadable()) {
            // The client left out its first message, so an empty challenge asks for it.
            attempt.ask(
                Handshake.AUTH_SASL_CONTINUE,
                Attempt.NO_DATA,
                maxMessage,
                late -> step.take(new First(mechanism, late.toString(ISO_8859_1))));
          } else {
            throw violation("malformed SASL message");
          }
        });
  }

  static PgException violation(String message) {
    return new PgException(PgError.fatal("08P01", message));
  }
}
