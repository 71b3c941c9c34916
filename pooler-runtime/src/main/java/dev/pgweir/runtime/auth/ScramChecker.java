package dev.pgweir.runtime.auth;

import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import java.security.MessageDigest;
import org.jspecify.annotations.Nullable;

/** The server's end of one SCRAM exchange. A malformed message throws PgException. */
public final class ScramChecker {
  private final ScramVerifier verifier;
  private final String bindingValue;
  private final String nonce;
  private final String serverFirst;
  private String authMessage;

  /**
   * Reads the client's first message.
   *
   * @param channelBinding empty if the PLUS mechanism was not offered
   */
  public ScramChecker(
      ScramVerifier verifier, byte[] channelBinding, String mechanism, String clientFirst) {
    this.verifier = verifier;
    String[] attributes = Scram.attributes(clientFirst, 4);
    if (!attributes[1].isEmpty()) {
      throw new PgException(
          PgError.fatal("0A000", "client uses authorization identity, but it is not supported"));
    }
    String header = attributes[0] + ",,";
    checkHeader(header, mechanism, channelBinding.length > 0);
    // The user is the one in the startup packet, and libpq leaves this one empty.
    Scram.value(attributes[2], 'n');
    String clientNonce = Scram.value(attributes[3], 'r');
    if (clientNonce.isEmpty() || clientNonce.chars().anyMatch(c -> c < 0x21 || c > 0x7e)) {
      throw Scram.malformed("The nonce must be printable.");
    }
    bindingValue = Scram.bindingValue(header, channelBinding);
    nonce = clientNonce + Scram.nonce();
    serverFirst =
        "r=" + nonce + ",s=" + verifier.salt.base64() + ",i=" + verifier.salt.iterations();
    authMessage = clientFirst.substring(header.length()) + "," + serverFirst;
  }

  private static void checkHeader(String header, String mechanism, boolean bindingOffered) {
    boolean plus = bindingOffered && mechanism.equals(Scram.MECHANISM_PLUS);
    if (!plus && !mechanism.equals(Scram.MECHANISM)) {
      throw new PgException(
          PgError.fatal("08P01", "client selected an invalid SASL authentication mechanism"));
    }
    if (!plus && bindingOffered && header.equals("y,,")) {
      // The client could have bound, and believes that we cannot: the offer was tampered with.
      throw new PgException(PgError.fatal("28000", "SCRAM channel binding negotiation error"));
    }
    if (plus
        ? !header.equals(Scram.BOUND_HEADER)
        : !header.equals("n,,") && !header.equals("y,,")) {
      throw Scram.malformed("The channel binding flag does not fit the mechanism.");
    }
  }

  public String firstMessage() {
    return serverFirst;
  }

  /** Reads the client's last message. Returns its keys, or null if its password is wrong. */
  public @Nullable ScramKeys check(String clientFinal) {
    String[] attributes = Scram.attributes(clientFinal, 3);
    if (!Scram.value(attributes[0], 'c').equals(bindingValue)) {
      throw new PgException(PgError.fatal("28000", "SCRAM channel binding check failed"));
    }
    if (!Scram.value(attributes[1], 'r').equals(nonce)) {
      throw Scram.malformed("The nonce does not match.");
    }
    byte[] proof = Scram.decode(Scram.value(attributes[attributes.length - 1], 'p'));
    if (proof.length != Scram.KEY_LENGTH) {
      throw Scram.malformed("The proof has the wrong length.");
    }
    authMessage += "," + clientFinal.substring(0, clientFinal.lastIndexOf(','));
    byte[] clientKey = Scram.xor(proof, Scram.signature(verifier.storedKey, authMessage));
    return MessageDigest.isEqual(Digests.sha256(clientKey), verifier.storedKey)
        ? new ScramKeys(verifier, clientKey)
        : null;
  }

  /** Only for a client that passed {@link #check}. */
  public String finalMessage() {
    return "v=" + Scram.encode(Scram.signature(verifier.serverKey, authMessage));
  }
}
