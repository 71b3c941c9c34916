/**
 * Tests against real Kubernetes, with the operator running as a pod under its own RBAC. PostgreSQL
 * and the clients run beside the test, so pods and Services must be reachable from it.
 */
@NullMarked
package dev.pgweir.operator.cluster;

import org.jspecify.annotations.NullMarked;
