/**
 * Pools of servers: who waits, who gets which server, and how a server is made safe for the next
 * client. Each pool, with its servers and clients, lives on one event loop.
 */
@NullMarked
package dev.pgweir.runtime.pool;

import org.jspecify.annotations.NullMarked;
