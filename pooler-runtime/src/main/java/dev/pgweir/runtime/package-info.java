/**
 * A whole pooler: its parts wired together, and its life from start to shutdown. It knows nothing
 * of the process that it runs in, so tests run many at once.
 */
@NullMarked
package dev.pgweir.runtime;

import org.jspecify.annotations.NullMarked;
