/**
 * Splits the two totals among a resource's pods. It is arithmetic only, so that a simulation can
 * check that the totals hold.
 */
@NullMarked
package dev.pgweir.operator.shares;

import org.jspecify.annotations.NullMarked;
