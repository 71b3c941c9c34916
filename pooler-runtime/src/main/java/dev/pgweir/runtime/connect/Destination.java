package dev.pgweir.runtime.connect;

import java.net.SocketAddress;

/**
 * Where to connect.
 *
 * @param hostName the name as configured, which a certificate must carry under verify-full
 * @param address resolved, or a DomainSocketAddress that names the socket's file
 */
public record Destination(String hostName, SocketAddress address) {}
