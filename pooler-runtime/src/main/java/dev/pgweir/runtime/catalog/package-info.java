/**
 * Knows which names in a database lead to code that touches session state or has side effects. It
 * supplies the queries and digests their rows, and leaves running them to the pool.
 */
@NullMarked
package dev.pgweir.runtime.catalog;

import org.jspecify.annotations.NullMarked;
