/**
 * The event loops, their sockets, and the threads for work that must stay off them. Nothing here
 * knows about users or pools.
 */
@NullMarked
package dev.pgweir.runtime.net;

import org.jspecify.annotations.NullMarked;
