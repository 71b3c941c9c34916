/**
 * Clients after login: their requests, prepared statements, batches and cancels. It makes a series
 * of borrowed servers look like one PostgreSQL session.
 */
@NullMarked
package dev.pgweir.runtime.session;

import org.jspecify.annotations.NullMarked;
