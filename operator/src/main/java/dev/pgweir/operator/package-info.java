/**
 * The operator's process: its watches, its reconciler and its own probes. This is the only package
 * that talks to the API server.
 */
@NullMarked
package dev.pgweir.operator;

import org.jspecify.annotations.NullMarked;
