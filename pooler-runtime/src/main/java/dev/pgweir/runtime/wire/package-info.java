/**
 * PostgreSQL's wire format: errors, the startup packet, and writers for the messages that the
 * pooler makes up. Nothing here holds state or knows about connections.
 */
@NullMarked
package dev.pgweir.runtime.wire;

import org.jspecify.annotations.NullMarked;
