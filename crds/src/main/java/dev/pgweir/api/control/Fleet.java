package dev.pgweir.api.control;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.pgweir.api.settings.Ini;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import java.util.List;

/**
 * This process's place among those that act as one pooler.
 *
 * @param peerId 1 to {@link #MAX_PEER_ID}, or 0 for a process that has no peers or has not been
 *     told of them yet. Keys that were handed out under an earlier id must keep working locally.
 * @param peers may include this process
 * @param sequence orders the operator's pushes, so that a delayed one cannot bring back an old
 *     share
 */
public record Fleet(
    @JsonPropertyDescription(
            "This process's key in [peers], which its cancel keys carry. 0 means that it has no peers.")
        @Min(0)
        @Max(Fleet.MAX_PEER_ID)
        int peerId,
    @Ini(Ini.NONE) List<Peer> peers,
    @Ini(Ini.NONE) Share share,
    @Ini(Ini.NONE) long sequence) {
  public static final int MAX_PEER_ID = 16383;
  public static final Fleet ALONE = new Fleet(0, List.of(), Share.WHOLE);

  public Fleet {
    if (peerId < 0 || peerId > MAX_PEER_ID) {
      throw new IllegalArgumentException(
          "peer_id must be between 0 and " + MAX_PEER_ID + ", not " + peerId);
    }
    peers = peers == null ? List.of() : List.copyOf(peers);
    share = share == null ? Share.WHOLE : share;
  }

  public Fleet(int peerId, List<Peer> peers, Share share) {
    this(peerId, peers, share, 0);
  }
}
