package dev.pgweir.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import javax.crypto.Mac;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** Answers one login's password challenges. It shares no code with the pooler that it checks. */
final class Passwords {
  /** Tests log in thousands of times, and key derivation would be most of their work. */
  private static final Map<List<String>, byte[]> SALTED = new ConcurrentHashMap<>();

  private final String user;
  private final String password;
  private final String clientFirst = "n=,r=" + UUID.randomUUID();
  private String expectedServerFinal = "";

  Passwords(String user, String password) {
    this.user = user;
    this.password = password;
  }

  /** The answer to an Authentication message, or null if it needs none. */
  @Nullable Fields answer(ByteBuffer challenge) {
    int kind = challenge.getInt();
    byte[] rest = new byte[challenge.remaining()];
    challenge.get(rest);
    try {
      return switch (kind) {
        case 0 -> null;
        case 3 -> new Fields().string(password);
        case 5 -> new Fields().string("md5" + md5(md5(password, bytes(user)), rest));
        case 10 -> {
          byte[] first = bytes("n,," + clientFirst);
          yield new Fields().string("SCRAM-SHA-256").int32(first.length).bytes(first);
        }
        case 11 -> new Fields().bytes(bytes(clientFinal(new String(rest, UTF_8))));
        case 12 -> {
          if (!expectedServerFinal.equals(new String(rest, UTF_8))) {
            throw new IllegalStateException("the server's SCRAM signature is wrong");
          }
          yield null;
        }
        default -> throw new IllegalStateException("cannot answer authentication request " + kind);
      };
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  private String clientFinal(String serverFirst) throws GeneralSecurityException {
    String[] parts = serverFirst.split(",", -1);
    byte[] salted = salted(parts[1].substring(2), parts[2].substring(2));
    String withoutProof = "c=biws," + parts[0];
    String exchange = clientFirst + "," + serverFirst + "," + withoutProof;
    byte[] clientKey = hmac(salted, "Client Key");
    byte[] proof = hmac(MessageDigest.getInstance("SHA-256").digest(clientKey), exchange);
    for (int i = 0; i < proof.length; i++) {
      proof[i] ^= clientKey[i];
    }
    Base64.Encoder base64 = Base64.getEncoder();
    expectedServerFinal = "v=" + base64.encodeToString(hmac(hmac(salted, "Server Key"), exchange));
    return withoutProof + ",p=" + base64.encodeToString(proof);
  }

  private byte[] salted(String salt, String iterations) throws GeneralSecurityException {
    List<String> key = List.of(password, salt, iterations);
    byte[] salted = SALTED.get(key);
    if (salted == null) {
      byte[] rawSalt = Base64.getDecoder().decode(salt);
      var spec = new PBEKeySpec(password.toCharArray(), rawSalt, Integer.parseInt(iterations), 256);
      salted =
          SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256").generateSecret(spec).getEncoded();
      SALTED.put(key, salted);
    }
    return salted;
  }

  private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(key, "HmacSHA256"));
    return mac.doFinal(bytes(text));
  }

  private static String md5(String text, byte[] salt) throws GeneralSecurityException {
    MessageDigest digest = MessageDigest.getInstance("MD5");
    digest.update(bytes(text));
    return HexFormat.of().formatHex(digest.digest(salt));
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
