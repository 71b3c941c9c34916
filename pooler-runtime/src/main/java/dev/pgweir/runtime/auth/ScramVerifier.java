package dev.pgweir.runtime.auth;

import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A stored SCRAM secret. It can check a client, but cannot log in anywhere. */
public final class ScramVerifier implements Credential {
  private static final Pattern FORM =
      Pattern.compile("SCRAM-SHA-256\\$(\\d{1,8}):([^$]+)\\$([^:]+):(.+)");

  final Salt salt;
  final byte[] storedKey;
  final byte[] serverKey;

  /**
   * What turns a password into keys.
   *
   * @param base64 the salt itself
   */
  public record Salt(String base64, int iterations) {
    public static Salt of(byte[] bytes, int iterations) {
      return new Salt(Scram.encode(bytes), iterations);
    }
  }

  ScramVerifier(Salt salt, byte[] storedKey, byte[] serverKey) {
    this.salt = salt;
    this.storedKey = storedKey;
    this.serverKey = serverKey;
  }

  /** A verifier that no password matches, to show to a client in place of a real one. */
  public static ScramVerifier decoy(Salt salt) {
    return new ScramVerifier(salt, new byte[Scram.KEY_LENGTH], new byte[Scram.KEY_LENGTH]);
  }

  /** Null if {@code secret} is not a verifier; PostgreSQL takes such a text as a password. */
  static @Nullable ScramVerifier parse(String secret) {
    Matcher parts = FORM.matcher(secret);
    if (!parts.matches()) {
      return null;
    }
    try {
      var base64 = Base64.getDecoder();
      var salt = Salt.of(base64.decode(parts.group(2)), Integer.parseInt(parts.group(1)));
      var verifier =
          new ScramVerifier(salt, base64.decode(parts.group(3)), base64.decode(parts.group(4)));
      return verifier.storedKey.length == Scram.KEY_LENGTH
              && verifier.serverKey.length == Scram.KEY_LENGTH
          ? verifier
          : null;
    } catch (IllegalArgumentException e) {
      return null;
    }
  }

  public Salt salt() {
    return salt;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ScramVerifier that
        && salt.equals(that.salt)
        && MessageDigest.isEqual(storedKey, that.storedKey)
        && MessageDigest.isEqual(serverKey, that.serverKey);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(storedKey);
  }

  @Override
  public String toString() {
    return "ScramVerifier";
  }
}
