package dev.pgweir.runtime.hosts;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class WalClockTest {
  private static final long START = 1_000_008;

  private final WalClock clock = new WalClock();

  private static Reading standby(long replayed, double replayAge) {
    return new Reading(Role.STANDBY, "1", "2", 0, replayed, replayed, replayAge);
  }

  @Test
  void anIdlePrimaryMakesNobodyLateEvenWhenItWritesAgain() {
    clock.written(START, 0);
    clock.written(START, 3600);
    assertThat(clock.lag(standby(START, 3600), 3600)).isZero();

    clock.written(START + 80, 3601);
    assertThat(clock.lag(standby(START, 3601), 3601.5)).isEqualTo(0.5);
  }

  @Test
  void aStandbyThatWasBehindBeforeTheFirstCheckIsLateAtOnce() {
    clock.written(START, 0);
    assertThat(clock.lag(standby(START - 80, 500), 0)).isEqualTo(500);
  }

  @Test
  void aRecordThatIsOnlyPartlyFlushedDoesNotCount() {
    long page = 8192 * 200;
    clock.written(page - 40, 0);
    clock.written(page, 1);
    assertThat(clock.lag(standby(page - 40, 60), 60)).isZero();
  }

  @Test
  void whatAFailoverLostIsNotWaitedFor() {
    clock.written(START, 0);
    clock.written(START + 800, 1);
    clock.written(START + 80, 30);
    assertThat(clock.lag(standby(START + 80, 30), 31)).isZero();
  }

  @Test
  void shortLagsStayExactAndLongOnesLongAfterDaysOfChecks() {
    int end = 200_000;
    for (int second = 0; second <= end; second++) {
      clock.written(START + 16L * second, second);
    }
    assertThat(clock.lag(standby(START + 16L * (end - 11), 0), end)).isEqualTo(10);
    assertThat(clock.lag(standby(START + 16, 0), end)).isGreaterThan(2000);
  }
}
