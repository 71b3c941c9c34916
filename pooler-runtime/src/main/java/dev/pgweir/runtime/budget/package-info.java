/**
 * The limits on server connections that span pools and event loops: {@code max_db_connections} and
 * {@code max_user_connections}. It hands out permits and decides who gives one up, and knows
 * nothing of sockets.
 */
@NullMarked
package dev.pgweir.runtime.budget;

import org.jspecify.annotations.NullMarked;
