/**
 * The configuration of one pooler process, and the messages between it and the operator. These are
 * plain records, as the runtime ships without a Kubernetes client.
 */
@NullMarked
package dev.pgweir.api.control;

import org.jspecify.annotations.NullMarked;
