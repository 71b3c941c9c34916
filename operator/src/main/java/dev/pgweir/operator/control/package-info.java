/**
 * Talks to a resource's pods over their control ports. It keeps what each pod last reported and was
 * last sent, and never waits long for one that does not answer.
 */
@NullMarked
package dev.pgweir.operator.control;

import org.jspecify.annotations.NullMarked;
