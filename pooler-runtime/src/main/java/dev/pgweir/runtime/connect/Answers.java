package dev.pgweir.runtime.connect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.pgweir.api.settings.ServerTlsSettings;
import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.auth.Credential.Md5;
import dev.pgweir.runtime.auth.Credential.Password;
import dev.pgweir.runtime.auth.Credential.Trial;
import dev.pgweir.runtime.auth.KeyCache;
import dev.pgweir.runtime.auth.Scram;
import dev.pgweir.runtime.auth.ScramKeys;
import dev.pgweir.runtime.auth.ScramProver;
import dev.pgweir.runtime.auth.ScramVerifier.Salt;
import dev.pgweir.runtime.net.Handshake;
import dev.pgweir.runtime.wire.Frames;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Answers a server's authentication requests in one login. It throws PgException for a request that
 * it cannot or should not answer.
 */
final class Answers {
  private enum Expect {
    REQUEST,
    SASL_CONTINUE,
    SASL_FINAL,
    OK,
    NOTHING
  }

  private final String user;
  private final Credential credential;
  private final boolean trial;
  private final ServerTlsSettings settings;
  private final KeyCache cache;
  private Expect expect = Expect.REQUEST;
  private boolean confidential;
  private byte[] channelBinding = new byte[0];
  private @Nullable ScramProver scram;

  Answers(String user, Credential credential, ServerTlsSettings settings, KeyCache cache) {
    this.user = user;
    this.credential = credential instanceof Trial(Password password) ? password : credential;
    this.trial = credential instanceof Trial;
    this.settings = settings;
    this.cache = cache;
  }

  /** Notes that the connection has TLS or is a Unix socket. The binding may be empty. */
  void protectedBy(byte[] channelBinding) {
    this.confidential = true;
    this.channelBinding = channelBinding;
  }

  boolean challenged() {
    return expect != Expect.REQUEST;
  }

  boolean accepted() {
    return expect == Expect.NOTHING;
  }

  /** The body of the reply, or null if the request takes none. */
  @Nullable CompletableFuture<byte[]> answer(int code, ByteBuf data) {
    if (expect == Expect.REQUEST) {
      return answerFirst(code, data);
    }
    if (code == Handshake.AUTH_SASL_CONTINUE && expect == Expect.SASL_CONTINUE && scram != null) {
      ScramProver prover = scram;
      expect = Expect.SASL_FINAL;
      return keys(prover.challenge(data.toString(ISO_8859_1)))
          .thenApply(keys -> prover.finalMessage(keys).getBytes(ISO_8859_1));
    }
    if (code == Handshake.AUTH_SASL_FINAL && expect == Expect.SASL_FINAL && scram != null) {
      if (!scram.accepts(data.toString(ISO_8859_1))) {
        throw refusal("the server did not prove that it knows the password", "");
      }
      expect = Expect.OK;
    } else if (code == Handshake.AUTH_OK && expect == Expect.OK) {
      expect = Expect.NOTHING;
    } else {
      throw refusal("the server sent authentication request " + code + " out of order", "");
    }
    return null;
  }

  private @Nullable CompletableFuture<byte[]> answerFirst(int code, ByteBuf data) {
    if (code == Handshake.AUTH_SASL) {
      expect = Expect.SASL_CONTINUE;
      return completedFuture(startScram(data));
    }
    checkBinding(false);
    if (code == Handshake.AUTH_OK) {
      if (trial) {
        throw refusal(
            "PostgreSQL did not ask for the password, so delegate cannot check it",
            "Make the pg_hba.conf rule for the pooler ask for a password.");
      }
      expect = Expect.NOTHING;
      return null;
    }
    expect = Expect.OK;
    byte[] answer =
        switch (code) {
          case Handshake.AUTH_CLEARTEXT -> cleartext();
          case Handshake.AUTH_MD5 -> md5().answer(ByteBufUtil.getBytes(data.readSlice(4)));
          default -> throw unsupported(code == Handshake.AUTH_GSS ? "GSSAPI" : "method " + code);
        };
    return completedFuture(Arrays.copyOf(answer, answer.length + 1));
  }

  private byte[] cleartext() {
    if (!(credential instanceof Password password)) {
      throw cannotAnswer("a cleartext password");
    }
    if (!confidential && !settings.allowCleartextPassword()) {
      throw refusal(
          "PostgreSQL asked for a cleartext password over a connection without TLS",
          "Turn on TLS in PostgreSQL, or set server_tls_allow_cleartext_password.");
    }
    return password.bytes();
  }

  private Md5 md5() {
    return switch (credential) {
      case Md5 hash -> hash;
      case Password password -> Md5.of(password, user);
      default -> throw cannotAnswer("md5");
    };
  }

  private byte[] startScram(ByteBuf data) {
    var offered = new ArrayList<String>();
    for (String name = Frames.readString(data); !name.isEmpty(); name = Frames.readString(data)) {
      offered.add(name);
    }
    var prover = new ScramProver(offered, channelBinding);
    if (!offered.contains(prover.mechanism())) {
      throw unsupported("SASL by " + String.join(" or ", offered));
    }
    checkBinding(prover.mechanism().equals(Scram.MECHANISM_PLUS));
    if (!(credential instanceof Password || credential instanceof ScramKeys)) {
      throw cannotAnswer("SCRAM");
    }
    scram = prover;
    byte[] name = (prover.mechanism() + '\0').getBytes(ISO_8859_1);
    byte[] first = prover.firstMessage().getBytes(ISO_8859_1);
    return ByteBuffer.allocate(name.length + Integer.BYTES + first.length)
        .put(name)
        .putInt(first.length)
        .put(first)
        .array();
  }

  private CompletableFuture<ScramKeys> keys(Salt salt) {
    return switch (credential) {
      case Password password ->
          trial ? KeyCache.derive(password, salt) : cache.keys(password, salt);
      case ScramKeys keys when keys.verifier().salt().equals(salt) -> completedFuture(keys);
      default ->
          throw new PgException(
              PgError.fatal("28P01", "password authentication failed for user \"" + user + "\"")
                  .withDetail("The pooler's SCRAM secret has another salt than PostgreSQL's.")
                  .withHint(
                      "If the password has changed, log in again. A secret in the user list must"
                          + " be an exact copy of the one in pg_authid."));
    };
  }

  private void checkBinding(boolean bound) {
    if (!bound && settings.requireChannelBinding()) {
      throw refusal(
          "the server offered no channel binding, which server_tls_require_channel_binding demands",
          "It needs TLS and scram-sha-256 in PostgreSQL.");
    }
  }

  private PgException cannotAnswer(String request) {
    String asked = "PostgreSQL asked for " + request;
    return refusal(
        credential instanceof Credential.None
            ? asked + ", and the pooler has no password for user \"" + user + "\""
            : "wrong password type: %s, which the pooler's secret for user \"%s\" cannot answer"
                .formatted(asked, user),
        "Store the user's plain password, or let PostgreSQL admit the pooler by client certificate"
            + " or trust. A client that logs in by cert, peer, gss, oauth or trust leaves no"
            + " password, and a SCRAM secret works only after a client has logged in with it.");
  }

  private static PgException unsupported(String method) {
    return refusal(
        "PostgreSQL asked for " + method + ", which the pooler does not use towards servers",
        "Use scram-sha-256, md5, password, cert, peer or trust in pg_hba.conf for the pooler.");
  }

  private static PgException refusal(String reason, String hint) {
    PgError error = PgError.fatal("28000", "server login failed: " + reason);
    return new PgException(hint.isEmpty() ? error : error.withHint(hint));
  }
}
