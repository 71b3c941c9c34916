package dev.pgweir.runtime.auth;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.ongres.saslprep.SASLprep;
import dev.pgweir.runtime.auth.ScramVerifier.Salt;
import java.util.Arrays;
import javax.crypto.Mac;
import org.jspecify.annotations.Nullable;

/** A verifier and its client key. They log in to any server that holds the same verifier. */
public final class ScramKeys implements Credential {
  final byte[] clientKey;
  private final ScramVerifier verifier;

  ScramKeys(ScramVerifier verifier, byte[] clientKey) {
    this.verifier = verifier;
    this.clientKey = clientKey;
  }

  /** Takes milliseconds, so never call it on an event loop. */
  public static ScramKeys derive(Password password, Salt salt) {
    // PBKDF2, written out because the JDK's takes characters and a password is any bytes.
    Mac mac = Digests.keyed(normalize(password.bytes()));
    mac.update(Scram.decode(salt.base64()));
    byte[] round = mac.doFinal(new byte[] {0, 0, 0, 1});
    byte[] salted = round.clone();
    for (int i = 1; i < salt.iterations(); i++) {
      round = mac.doFinal(round);
      Scram.xor(salted, round);
    }
    byte[] clientKey = Digests.hmac(salted, "Client Key".getBytes(US_ASCII));
    byte[] serverKey = Digests.hmac(salted, "Server Key".getBytes(US_ASCII));
    return new ScramKeys(new ScramVerifier(salt, Digests.sha256(clientKey), serverKey), clientKey);
  }

  /** SASLprep where it applies. Like PostgreSQL, this takes any other password as it is. */
  private static byte[] normalize(byte[] password) {
    String text = new String(password, UTF_8);
    if (text.chars().allMatch(c -> c < 0x80)) {
      return password;
    }
    try {
      // Bytes that are not UTF-8 decode to U+FFFD, which SASLprep prohibits.
      String prepared = new SASLprep().prepareStored(text);
      return prepared.isEmpty() ? password : prepared.getBytes(UTF_8);
    } catch (IllegalArgumentException | IndexOutOfBoundsException prohibitedOrEmptied) {
      return password;
    }
  }

  public ScramVerifier verifier() {
    return verifier;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ScramKeys that && verifier.equals(that.verifier);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(verifier.serverKey);
  }

  @Override
  public String toString() {
    return "ScramKeys";
  }
}
