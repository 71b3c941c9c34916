/**
 * What a client's session consists of: settings, prepared statements and what its SQL may have left
 * on a server. These are plain values and the SQL that reads or replays them, with no sockets.
 */
@NullMarked
package dev.pgweir.runtime.state;

import org.jspecify.annotations.NullMarked;
