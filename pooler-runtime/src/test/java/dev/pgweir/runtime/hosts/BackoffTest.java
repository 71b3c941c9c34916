package dev.pgweir.runtime.hosts;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import org.junit.jupiter.api.Test;

class BackoffTest {
  @Test
  void theDelayDoublesWithEachRoundUpToTheLongest() {
    var backoff = new Backoff();
    for (double delay : new double[] {0.1, 0.2, 0.4, 0.8, 1, 1}) {
      backoff.retry(0);
      for (int together = 0; together < 20; together++) {
        backoff.failed(0);
      }
      assertThat(backoff.isDue(delay * 0.49, 1)).isFalse();
      assertThat(backoff.isDue(delay, 1)).isTrue();
    }
    backoff.reset();
    assertThat(backoff.isDue(0, 1)).isTrue();
  }

  @Test
  void podsThatFailTogetherDoNotRetryTogether() {
    var outcomes = new HashSet<Boolean>();
    for (int pod = 0; pod < 100; pod++) {
      var backoff = new Backoff();
      backoff.failed(0);
      outcomes.add(backoff.isDue(0.075, 15));
    }
    assertThat(outcomes).hasSize(2);
  }
}
