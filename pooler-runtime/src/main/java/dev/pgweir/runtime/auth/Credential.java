package dev.pgweir.runtime.auth;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.regex.Pattern;

/**
 * What the pooler knows of a user's password. Equal secrets are equal, and none shows in {@code
 * toString}.
 */
public sealed interface Credential
    permits Credential.None,
        Credential.Password,
        Credential.Trial,
        Credential.Md5,
        ScramVerifier,
        ScramKeys {

  static Credential none() {
    return None.INSTANCE;
  }

  /** Reads a secret as userlist.txt and pg_authid hold it. "" is none. */
  static Credential ofSecret(String secret) {
    if (secret.isEmpty()) {
      return none();
    }
    if (Md5.FORM.matcher(secret).matches()) {
      return new Md5(secret.substring(3));
    }
    ScramVerifier verifier = ScramVerifier.parse(secret);
    return verifier != null ? verifier : Password.of(secret.getBytes(UTF_8));
  }

  /** Whether this can answer some password challenge of PostgreSQL's. */
  default boolean canLogIn() {
    return !(this instanceof None || this instanceof ScramVerifier);
  }

  /** No password at all. */
  enum None implements Credential {
    INSTANCE
  }

  /**
   * The password itself.
   *
   * @param octets one character a byte, as a client's password need not be UTF-8
   */
  record Password(String octets) implements Credential {
    public static Password of(byte[] bytes) {
      return new Password(new String(bytes, ISO_8859_1));
    }

    public byte[] bytes() {
      return octets.getBytes(ISO_8859_1);
    }

    @Override
    public String toString() {
      return "Password";
    }
  }

  /** A password for PostgreSQL to judge. A login in which it is never asked for must fail. */
  record Trial(Password password) implements Credential {}

  /**
   * The MD5 of the password and the user name.
   *
   * @param hex in lower case, without the "md5" in front
   */
  record Md5(String hex) implements Credential {
    private static final Pattern FORM = Pattern.compile("md5[0-9a-f]{32}");

    public static Md5 of(Password password, String user) {
      return new Md5(Digests.md5Hex(password.bytes(), user.getBytes(UTF_8)));
    }

    /** The answer to an md5 challenge. */
    public byte[] answer(byte[] salt) {
      return ("md5" + Digests.md5Hex(hex.getBytes(ISO_8859_1), salt)).getBytes(ISO_8859_1);
    }

    @Override
    public String toString() {
      return "Md5";
    }
  }
}
