/**
 * Throwaway PostgreSQL servers, a wire-level client and a faulty network link, all on loopback.
 * Tests, the demo and the benchmarks use them; the product does not.
 */
@NullMarked
package dev.pgweir.testkit;

import org.jspecify.annotations.NullMarked;
