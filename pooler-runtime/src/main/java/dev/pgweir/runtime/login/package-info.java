/**
 * Accepts clients and takes them through the PROXY header, TLS, startup and authentication. A
 * client that gets in is handed to a session or to the console.
 */
@NullMarked
package dev.pgweir.runtime.login;

import org.jspecify.annotations.NullMarked;
