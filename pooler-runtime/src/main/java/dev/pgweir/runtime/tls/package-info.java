/**
 * TLS contexts for both sides, built from PEM text. They use BoringSSL where it loads, and the
 * JDK's TLS otherwise.
 */
@NullMarked
package dev.pgweir.runtime.tls;

import org.jspecify.annotations.NullMarked;
