package dev.pgweir.runtime.auth;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.pgweir.runtime.auth.Credential.Password;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;
import java.util.NoSuchElementException;

/** Checks a password and the account with Linux-PAM. */
public final class Pam {
  private static final int SUCCESS = 0;
  private static final int BUFFER_ERROR = 5;
  private static final int ITEM_REMOTE_HOST = 4;
  private static final int PROMPT_ECHO_OFF = 1;
  private static final int SILENT_AND_NO_EMPTY_PASSWORD = 0x8000 | 0x0001;

  /** A struct pam_response: a pointer and a padded int. */
  private static final long RESPONSE_SIZE = 2 * ADDRESS.byteSize();

  private static final Native CALLOC = Native.libc("calloc", ADDRESS, JAVA_LONG, JAVA_LONG);
  private static final Native STRDUP = Native.libc("strdup", ADDRESS, ADDRESS);
  private static final MemorySegment CONVERSE = conversation();

  private final String service;
  private final String directory;
  private final Native start;
  private final Native setItem;
  private final Native authenticate;
  private final Native checkAccount;
  private final Native describe;
  private final Native end;

  /** Throws IllegalArgumentException if the system has no PAM. */
  public Pam(Options options) {
    service = options.get("pamservice", "pgbouncer");
    directory = options.get("pamconfdir");
    try {
      var pam = SymbolLookup.libraryLookup("libpam.so.0", Arena.global());
      start =
          Native.of(
              pam, "pam_start_confdir", JAVA_INT, ADDRESS, ADDRESS, ADDRESS, ADDRESS, ADDRESS);
      setItem = Native.of(pam, "pam_set_item", JAVA_INT, ADDRESS, JAVA_INT, ADDRESS);
      authenticate = Native.of(pam, "pam_authenticate", JAVA_INT, ADDRESS, JAVA_INT);
      checkAccount = Native.of(pam, "pam_acct_mgmt", JAVA_INT, ADDRESS, JAVA_INT);
      describe = Native.of(pam, "pam_strerror", ADDRESS, ADDRESS, JAVA_INT);
      end = Native.of(pam, "pam_end", JAVA_INT, ADDRESS, JAVA_INT);
    } catch (IllegalArgumentException | NoSuchElementException e) {
      throw new IllegalArgumentException("pam needs libpam.so.0 from Linux-PAM 1.4 or later", e);
    }
  }

  /**
   * Blocks until PAM has decided.
   *
   * @throws IOException if the service cannot be started
   */
  public void check(String user, Password password, String remoteHost) throws Denied, IOException {
    try (Arena arena = Arena.ofConfined()) {
      byte[] bytes = password.bytes();
      MemorySegment secret = arena.allocateFrom(JAVA_BYTE, Arrays.copyOf(bytes, bytes.length + 1));
      MemorySegment conversation = arena.allocate(ADDRESS, 2);
      conversation.setAtIndex(ADDRESS, 0, CONVERSE);
      conversation.setAtIndex(ADDRESS, 1, secret);
      MemorySegment out = arena.allocate(ADDRESS);
      Object status =
          start.call(
              arena.allocateFrom(service),
              arena.allocateFrom(user),
              conversation,
              directory.isEmpty() ? MemorySegment.NULL : arena.allocateFrom(directory),
              out);
      if (!status.equals(SUCCESS)) {
        throw new IOException(
            "PAM service " + service + ": " + explain(MemorySegment.NULL, status));
      }
      MemorySegment handle = out.get(ADDRESS, 0);
      try {
        status = setItem.call(handle, ITEM_REMOTE_HOST, arena.allocateFrom(remoteHost));
        if (status.equals(SUCCESS)) {
          status = authenticate.call(handle, SILENT_AND_NO_EMPTY_PASSWORD);
        }
        if (status.equals(SUCCESS)) {
          status = checkAccount.call(handle, SILENT_AND_NO_EMPTY_PASSWORD);
        }
        if (!status.equals(SUCCESS)) {
          throw new Denied("PAM: " + explain(handle, status));
        }
      } finally {
        end.call(handle, status);
        secret.fill((byte) 0);
      }
    }
  }

  private String explain(MemorySegment handle, Object status) {
    return ((MemorySegment) describe.call(handle, status)).reinterpret(1024).getString(0);
  }

  private static MemorySegment conversation() {
    var signature = FunctionDescriptor.of(JAVA_INT, JAVA_INT, ADDRESS, ADDRESS, ADDRESS);
    try {
      var target =
          MethodHandles.lookup().findStatic(Pam.class, "converse", signature.toMethodType());
      return Linker.nativeLinker().upcallStub(target, signature, Arena.global());
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Answers each hidden prompt with the password. PAM frees the answers. */
  @SuppressWarnings("unused")
  private static int converse(
      int count, MemorySegment messages, MemorySegment out, MemorySegment password) {
    try {
      var responses = (MemorySegment) CALLOC.call((long) count, RESPONSE_SIZE);
      if (responses.address() == 0) {
        return BUFFER_ERROR;
      }
      for (int i = 0; i < count; i++) {
        var message = messages.reinterpret(count * ADDRESS.byteSize()).getAtIndex(ADDRESS, i);
        if (message.reinterpret(Integer.BYTES).get(JAVA_INT, 0) == PROMPT_ECHO_OFF) {
          responses
              .reinterpret(count * RESPONSE_SIZE)
              .set(ADDRESS, i * RESPONSE_SIZE, (MemorySegment) STRDUP.call(password));
        }
      }
      out.reinterpret(ADDRESS.byteSize()).set(ADDRESS, 0, responses);
      return SUCCESS;
    } catch (RuntimeException e) {
      // An exception that left this method would end the JVM.
      return BUFFER_ERROR;
    }
  }
}
