/**
 * The pgweir command: it serves, checks or imports an ini file. All that belongs to the process,
 * such as signals and the pidfile, is here.
 */
@NullMarked
package dev.pgweir.runtime.cli;

import org.jspecify.annotations.NullMarked;
