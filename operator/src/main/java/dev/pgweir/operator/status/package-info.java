/**
 * Turns what pods report into a resource's status and events. It decides when a status is worth
 * writing, so that a busy pooler does not keep the API server busy.
 */
@NullMarked
package dev.pgweir.operator.status;

import org.jspecify.annotations.NullMarked;
