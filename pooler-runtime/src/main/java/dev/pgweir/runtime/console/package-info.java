/**
 * The pgbouncer database, with PgBouncer's commands, columns and types. Each connection has a
 * virtual thread, so a command may wait.
 */
@NullMarked
package dev.pgweir.runtime.console;

import org.jspecify.annotations.NullMarked;
