package dev.pgweir.runtime.server;

import java.util.Arrays;

/**
 * The answers that a server still owes, in the order in which it will give them. Clients' requests,
 * the pooler's own and the reads of a batch are all entries here.
 */
public final class Ledger {
  private Request[] requests = new Request[16];
  private Reply[] replies = new Reply[16];
  private int head;
  private int size;
  private long group;
  private long sent;
  private boolean open;
  private boolean skipping;

  /** Notes a request that is being sent. */
  public void expect(Request request, Reply reply) {
    if (size == requests.length) {
      requests = unrolled(requests);
      replies = unrolled(replies);
      head = 0;
    }
    requests[slot(size)] = request;
    replies[slot(size)] = reply;
    size++;
    sent++;
    open = request.extended();
    if (!open) {
      group++;
      skipping = false;
    }
  }

  public boolean isEmpty() {
    return size == 0;
  }

  public int size() {
    return size;
  }

  /** How many requests there have ever been. */
  public long sent() {
    return sent;
  }

  /** Whether messages of the extended protocol have been sent that no Sync has followed. */
  public boolean open() {
    return open || skipping;
  }

  /** Whether the server ignores all until a Sync that has not been sent yet. */
  public boolean skipping() {
    return skipping;
  }

  /** A number that is the same for requests which an error would skip together. */
  public long group() {
    return group;
  }

  Request firstRequest() {
    return requests[head];
  }

  Reply firstReply() {
    return replies[head];
  }

  /** Ends the first entry, whose answer is complete. */
  void complete() {
    Request request = requests[head];
    remove().completed(request);
  }

  /**
   * Ends the first entry, a request of the extended protocol that failed, with all that the server
   * will skip after it. The latest are told first, so that each can undo what it assumed.
   */
  void fail() {
    int end = 1;
    while (end < size && requests[slot(end)] != Request.SYNC) {
      end++;
    }
    skipping = end == size;
    for (int i = end - 1; i > 0; i--) {
      replies[slot(i)].skipped();
    }
    for (int i = 0; i < end; i++) {
      remove();
    }
  }

  /** Ends all entries, the latest first, as the server is gone. */
  void abandon() {
    while (size > 0) {
      replies[slot(--size)].skipped();
    }
  }

  /** Makes all that is still owed go unheard. */
  public void mute() {
    Arrays.fill(replies, Reply.IGNORED);
  }

  private Reply remove() {
    Reply reply = replies[head];
    replies[head] = Reply.IGNORED;
    head = slot(1);
    size--;
    return reply;
  }

  private int slot(int offset) {
    return (head + offset) & (requests.length - 1);
  }

  private <T> T[] unrolled(T[] ring) {
    T[] larger = Arrays.copyOfRange(ring, head, head + 2 * ring.length);
    System.arraycopy(ring, 0, larger, ring.length - head, head);
    return larger;
  }
}
