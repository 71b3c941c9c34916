package dev.pgweir.runtime.wire;

import java.util.Map;

/**
 * A client's StartupMessage, decoded as UTF-8.
 *
 * @param database the name asked for, which is the user's if the client gave none
 * @param parameters the rest, in the client's order: without user, database and {@code _pq_.}
 *     options, but with {@code options} and {@code replication}
 * @param minorVersion the minor protocol version agreed on: 0 or 2
 */
public record Startup(
    String user, String database, Map<String, String> parameters, int minorVersion) {}
