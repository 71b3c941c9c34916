/**
 * The certificates that the operator issues for each ConnectionPooler. Each resource has a CA of
 * its own, so one pooler's keys are worth nothing to another.
 */
@NullMarked
package dev.pgweir.operator.pki;

import org.jspecify.annotations.NullMarked;
