/**
 * Black-box tests of the pool engine, which talk to it only as clients do. Where they can, they
 * send the same messages to PostgreSQL directly and take its replies as the right ones.
 */
package dev.pgweir.runtime.engine;
