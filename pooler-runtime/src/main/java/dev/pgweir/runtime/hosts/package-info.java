/**
 * Which PostgreSQL host a server connection should go to: name resolution, health, role and lag
 * checks, back-off and balancing. It follows the primary, and never elects or promotes one.
 */
@NullMarked
package dev.pgweir.runtime.hosts;

import org.jspecify.annotations.NullMarked;
