/**
 * The engine's counts as Prometheus metrics and as PgBouncer's statistics. Everything is read from
 * snapshots when asked for, so traffic pays nothing for it.
 */
@NullMarked
package dev.pgweir.runtime.metrics;

import org.jspecify.annotations.NullMarked;
