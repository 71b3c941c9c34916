/**
 * Pure functions from a ConnectionPooler and its Secrets to the objects and the configuration that
 * should exist. Nothing here talks to the API server or to a pod.
 */
@NullMarked
package dev.pgweir.operator.desired;

import org.jspecify.annotations.NullMarked;
