package dev.pgweir.runtime.connect;

import dev.pgweir.runtime.wire.PgError;
import io.netty.channel.Channel;
import java.util.List;
import java.util.Map;

/**
 * A connection that is ready for its first query, and what the server said on the way.
 *
 * @param parameters each ParameterStatus in order, with one character a byte
 * @param cancelKey empty if the server sent no BackendKeyData, as some proxies do not
 */
@SuppressWarnings("ArrayRecordComponent")
public record Greeting(
    Channel channel,
    Map<String, String> parameters,
    List<PgError> notices,
    int processId,
    byte[] cancelKey) {}
