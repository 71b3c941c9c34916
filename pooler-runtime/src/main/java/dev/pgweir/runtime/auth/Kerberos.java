package dev.pgweir.runtime.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.CompletionException;
import javax.security.auth.Subject;
import javax.security.auth.kerberos.KerberosKey;
import javax.security.auth.kerberos.KerberosPrincipal;
import org.ietf.jgss.GSSContext;
import org.ietf.jgss.GSSCredential;
import org.ietf.jgss.GSSException;
import org.ietf.jgss.GSSManager;
import org.ietf.jgss.Oid;

/** Accepts Kerberos tickets for the service principals in a keytab. It never contacts the KDC. */
public final class Kerberos {
  private static final String MECHANISM = "1.2.840.113554.1.2.2";
  private static final int KEYTAB_VERSION = 0x0502;

  /**
   * A client whose ticket was good.
   *
   * @param reply the token that proves the service to the client; it may be empty
   */
  @SuppressWarnings("ArrayRecordComponent")
  public record Accepted(String name, String realm, byte[] reply) {}

  private final GSSCredential credential;
  private final String realm;

  /** Throws IllegalArgumentException if the keytab is unusable. */
  public Kerberos(String keytabBase64) {
    List<KerberosKey> keys = readKeytab(Base64.getMimeDecoder().decode(keytabBase64));
    realm = keys.getFirst().getPrincipal().getRealm();
    try {
      credential =
          Subject.callAs(
              new Subject(true, Set.of(), Set.of(), Set.copyOf(keys)),
              () ->
                  GSSManager.getInstance()
                      .createCredential(
                          null,
                          GSSCredential.INDEFINITE_LIFETIME,
                          new Oid(MECHANISM),
                          GSSCredential.ACCEPT_ONLY));
    } catch (CompletionException e) {
      throw new IllegalArgumentException("the keytab is unusable: " + e.getMessage(), e);
    }
  }

  /** The realm of the keytab's first principal. */
  public String realm() {
    return realm;
  }

  /** Checks a client's first token, which with Kerberos is also its last. */
  public Accepted accept(byte[] token) throws Denied {
    try {
      GSSContext context = GSSManager.getInstance().createContext(credential);
      try {
        byte[] reply = context.acceptSecContext(token, 0, token.length);
        if (!context.isEstablished()) {
          throw new Denied("the token did not establish a Kerberos context");
        }
        String principal = context.getSrcName().toString();
        int at = principal.lastIndexOf('@');
        return new Accepted(
            principal.substring(0, at),
            principal.substring(at + 1),
            reply == null ? new byte[0] : reply);
      } finally {
        context.dispose();
      }
    } catch (GSSException | IllegalArgumentException | IndexOutOfBoundsException e) {
      throw new Denied(String.valueOf(e.getMessage()));
    }
  }

  /** Reads MIT's format. The JDK reads it only from a file, and a pod has nowhere to put one. */
  private static List<KerberosKey> readKeytab(byte[] keytab) {
    if (keytab.length == 0) {
      throw new IllegalArgumentException("gss needs a keytab (krb_server_keyfile)");
    }
    var keys = new ArrayList<KerberosKey>();
    try {
      ByteBuffer in = ByteBuffer.wrap(keytab);
      int size;
      for (boolean known = in.getShort() == KEYTAB_VERSION;
          known && in.hasRemaining() && (size = in.getInt()) != 0;
          in.position(in.position() + Math.abs(size))) {
        // A negative size marks a deleted entry.
        if (size > 0) {
          keys.add(readEntry(in.slice(in.position(), size)));
        }
      }
    } catch (BufferUnderflowException | IndexOutOfBoundsException | IllegalArgumentException e) {
      throw new IllegalArgumentException("the keytab is damaged", e);
    }
    if (keys.isEmpty()) {
      throw new IllegalArgumentException("the keytab holds no keys, or is not a keytab");
    }
    return keys;
  }

  private static KerberosKey readEntry(ByteBuffer in) {
    int components = in.getShort();
    var name = new StringJoiner("/", "", "@" + new String(counted(in), UTF_8));
    for (int i = 0; i < components; i++) {
      name.add(new String(counted(in), UTF_8));
    }
    in.position(in.position() + 2 * Integer.BYTES); // The name's type, and a timestamp.
    int version = Byte.toUnsignedInt(in.get());
    int type = in.getShort();
    byte[] key = counted(in);
    int longVersion = in.remaining() >= Integer.BYTES ? in.getInt() : 0;
    return new KerberosKey(
        new KerberosPrincipal(name.toString()),
        key,
        type,
        longVersion != 0 ? longVersion : version);
  }

  private static byte[] counted(ByteBuffer in) {
    byte[] bytes = new byte[Short.toUnsignedInt(in.getShort())];
    in.get(bytes);
    return bytes;
  }
}
