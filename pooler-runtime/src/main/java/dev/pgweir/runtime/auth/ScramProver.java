package dev.pgweir.runtime.auth;

import dev.pgweir.runtime.auth.ScramVerifier.Salt;
import java.security.MessageDigest;
import java.util.List;

/**
 * The client's end of one SCRAM exchange. The salt is read in a step of its own, so that keys can
 * be derived elsewhere or reused. A malformed message throws PgException.
 */
public final class ScramProver {
  private final String header;
  private final byte[] channelBinding;
  private final String nonce = Scram.nonce();
  private String authMessage = "n=,r=" + nonce;
  private String finalWithoutProof = "";
  private byte[] serverSignature = new byte[0];

  /** {@code channelBinding} is empty where the connection has none. */
  public ScramProver(List<String> offered, byte[] channelBinding) {
    this.channelBinding = channelBinding;
    if (channelBinding.length == 0) {
      header = "n,,";
    } else {
      header = offered.contains(Scram.MECHANISM_PLUS) ? Scram.BOUND_HEADER : "y,,";
    }
  }

  public String mechanism() {
    return header.equals(Scram.BOUND_HEADER) ? Scram.MECHANISM_PLUS : Scram.MECHANISM;
  }

  public String firstMessage() {
    return header + "n=,r=" + nonce;
  }

  /** Reads the server's first message. */
  public Salt challenge(String serverFirst) {
    String[] attributes = Scram.attributes(serverFirst, 3);
    String combined = Scram.value(attributes[0], 'r');
    if (!combined.startsWith(nonce) || combined.equals(nonce)) {
      throw Scram.malformed("The nonce does not match.");
    }
    byte[] salt = Scram.decode(Scram.value(attributes[1], 's'));
    String count = Scram.value(attributes[2], 'i');
    int iterations = count.matches("\\d{1,9}") ? Integer.parseInt(count) : 0;
    if (iterations < 1 || iterations > Scram.MAX_ITERATIONS) {
      throw Scram.malformed("The iteration count must be from 1 to " + Scram.MAX_ITERATIONS + ".");
    }
    finalWithoutProof = "c=" + Scram.bindingValue(header, channelBinding) + ",r=" + combined;
    authMessage += "," + serverFirst + "," + finalWithoutProof;
    return Salt.of(salt, iterations);
  }

  public String finalMessage(ScramKeys keys) {
    serverSignature = Scram.signature(keys.verifier().serverKey, authMessage);
    byte[] proof =
        Scram.xor(Scram.signature(keys.verifier().storedKey, authMessage), keys.clientKey);
    return finalWithoutProof + ",p=" + Scram.encode(proof);
  }

  /** Whether the server's last message proves that it holds the verifier. */
  public boolean accepts(String serverFinal) {
    byte[] signature = Scram.decode(Scram.value(Scram.attributes(serverFinal, 1)[0], 'v'));
    return serverSignature.length > 0 && MessageDigest.isEqual(signature, serverSignature);
  }
}
