/**
 * One logged-in connection to PostgreSQL, and the ledger of the replies that it still owes. It
 * knows who receives each reply, and nothing of pools or clients.
 */
@NullMarked
package dev.pgweir.runtime.server;

import org.jspecify.annotations.NullMarked;
