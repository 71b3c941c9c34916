package dev.pgweir.runtime.session;

import dev.pgweir.runtime.auth.Credential;
import dev.pgweir.runtime.wire.Startup;
import java.net.SocketAddress;

/**
 * A client that has proved who it is.
 *
 * @param remote where it really is, which behind a PROXY header is not the socket's peer
 * @param forServer what its pool may log in to PostgreSQL with
 */
public record Admitted(Startup startup, SocketAddress remote, Credential forServer) {}
