/**
 * Reads SQL texts just far enough to tell what they may do to a session. There is a lexer but no
 * parser, so every answer errs towards "it may".
 */
@NullMarked
package dev.pgweir.runtime.sql;

import org.jspecify.annotations.NullMarked;
