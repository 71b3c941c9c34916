package dev.pgweir.runtime.pool;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Claims in the order in which they began to wait, linked through themselves. */
final class WaitQueue {
  private @Nullable Claim first;
  private @Nullable Claim last;
  private int size;

  @Nullable Claim first() {
    return first;
  }

  int size() {
    return size;
  }

  void addLast(Claim claim) {
    link(claim, last, null);
  }

  /** Puts back a claim that has had its turn, ahead of all that came after it. */
  void restore(Claim claim) {
    Claim before = null;
    Claim after = first;
    while (after != null && after.since - claim.since <= 0) {
      before = after;
      after = after.next;
    }
    link(claim, before, after);
  }

  void remove(Claim claim) {
    if (claim.previous == null) {
      first = claim.next;
    } else {
      claim.previous.next = claim.next;
    }
    if (claim.next == null) {
      last = claim.previous;
    } else {
      claim.next.previous = claim.previous;
    }
    claim.previous = null;
    claim.next = null;
    claim.queue = null;
    size--;
  }

  List<Claim> toList() {
    var claims = new ArrayList<Claim>(size);
    for (Claim claim = first; claim != null; claim = claim.next) {
      claims.add(claim);
    }
    return claims;
  }

  private void link(Claim claim, @Nullable Claim before, @Nullable Claim after) {
    claim.queue = this;
    claim.previous = before;
    claim.next = after;
    if (before == null) {
      first = claim;
    } else {
      before.next = claim;
    }
    if (after == null) {
      last = claim;
    } else {
      after.previous = claim;
    }
    size++;
  }
}
