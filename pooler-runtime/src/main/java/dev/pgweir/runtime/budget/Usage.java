package dev.pgweir.runtime.budget;

/**
 * How much of one database entry's or user's limit is in use.
 *
 * @param open permits held, which includes connections that are still opening or closing
 * @param idle the part of {@code open} that nobody is using
 * @param waiting accounts queued for a permit
 * @param limit this process's share, or {@link Budget#UNLIMITED}
 */
public record Usage(int open, int idle, int waiting, int limit) {}
