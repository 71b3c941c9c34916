/**
 * Turns a pgbouncer.ini, and the files that it names, into a configuration. The keys, their types
 * and their ranges all come from the declarations in the API.
 */
@NullMarked
package dev.pgweir.runtime.ini;

import org.jspecify.annotations.NullMarked;
