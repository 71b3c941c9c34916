/**
 * The SLF4J provider, which writes text or JSON lines to standard error, a file and syslog. A
 * thread of its own does the writing, so logging never blocks an event loop.
 */
@NullMarked
package dev.pgweir.runtime.log;

import org.jspecify.annotations.NullMarked;
