package dev.pgweir.testkit;

/** An ErrorResponse where a {@link WireClient} was told to expect success. */
public final class ServerError extends RuntimeException {
  private final transient Reply reply;

  ServerError(Reply reply) {
    super(reply.toString());
    this.reply = reply;
  }

  public Reply reply() {
    return reply;
  }

  public String sqlState() {
    return reply.sqlState();
  }
}
