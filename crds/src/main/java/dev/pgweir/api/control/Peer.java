package dev.pgweir.api.control;

/**
 * Another pooler process behind the same address. A cancel request whose key carries {@code id} is
 * forwarded to its client port.
 */
public record Peer(int id, String host, int port) {}
