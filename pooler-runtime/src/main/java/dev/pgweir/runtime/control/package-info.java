/**
 * The two HTTP ports. One takes the operator's configuration over mutual TLS, and the other answers
 * probes and scrapes.
 */
@NullMarked
package dev.pgweir.runtime.control;

import org.jspecify.annotations.NullMarked;
