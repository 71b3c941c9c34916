/**
 * Secrets, the ways of checking them, and the hba and ident rules that choose between those ways.
 * Nothing here touches a client's socket.
 */
@NullMarked
package dev.pgweir.runtime.auth;

import org.jspecify.annotations.NullMarked;
