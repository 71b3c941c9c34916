/**
 * The ConnectionPooler resource, from which the CRD is generated. Its spec is made of the records
 * in {@code settings}, with references to Secrets where the pooler needs their content.
 */
@NullMarked
package dev.pgweir.api;

import org.jspecify.annotations.NullMarked;
