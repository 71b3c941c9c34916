package dev.pgweir.runtime.pool;

import dev.pgweir.runtime.server.Reply;
import dev.pgweir.runtime.server.Request;
import dev.pgweir.runtime.state.Parameters;
import dev.pgweir.runtime.state.SettingsSql;
import dev.pgweir.runtime.wire.PgError;
import io.netty.buffer.ByteBuf;

/**
 * Gives a server its next client's settings, in the same write as that client's request.
 *
 * <p>The settings are committed first, so that they hold for the request's transaction and outlast
 * its rollback. No Sync follows them, so that the server skips the request if they fail.
 */
public final class Replay implements Reply {
  private final PooledServer server;
  private int owed;

  private Replay(PooledServer server) {
    this.server = server;
  }

  /** For {@link #send}: the client will not read a sequence's value. */
  public static final long ANY_SEQUENCES = -1;

  /**
   * Queues whatever is needed.
   *
   * @param sequenceToken the client's, from its last {@link Handover}
   */
  public static void send(PooledServer server, Parameters wanted, long sequenceToken) {
    boolean foreignSequences =
        server.sequenceToken != 0
            && sequenceToken != ANY_SEQUENCES
            && server.sequenceToken != sequenceToken;
    Parameters present = server.settings();
    boolean differs = present != wanted && !present.equals(wanted);
    if (!differs && !foreignSequences) {
      return;
    }
    var replay = new Replay(server);
    server.handover().replay = replay;
    replay.execute("BEGIN ISOLATION LEVEL READ COMMITTED");
    if (present.has("statement_timeout")) {
      replay.execute("SET LOCAL statement_timeout=0");
    }
    if (differs) {
      SettingsSql.replay(present, wanted).forEach(replay::execute);
      server.settings(wanted);
    }
    if (foreignSequences) {
      replay.execute("DISCARD SEQUENCES");
      server.sequenceToken = 0;
    }
    replay.execute("COMMIT");
    server.unnamed(null);
  }

  private void execute(String sql) {
    owed++;
    server.execute("", sql, this);
  }

  boolean running() {
    return owed > 0;
  }

  @Override
  public void completed(Request request) {
    if (request == Request.EXECUTE) {
      owed--;
    }
  }

  @Override
  public void failed(PgError error, ByteBuf in, int index, int length) {
    server.close(
        CloseCause.REPLAY_FAILED,
        error.asFatal().withHint("The session's settings could not be made on another server."));
  }
}
