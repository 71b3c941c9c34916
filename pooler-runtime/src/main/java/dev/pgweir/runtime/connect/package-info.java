/** Opens connections to PostgreSQL: TLS, login and the greeting. It also sends cancel requests. */
@NullMarked
package dev.pgweir.runtime.connect;

import org.jspecify.annotations.NullMarked;
