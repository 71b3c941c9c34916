package dev.pgweir.runtime.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.testkit.ServerError;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Generated sequences get the same replies through a pool of two as from PostgreSQL. The system
 * properties {@code pgweir.sequences} and {@code pgweir.seed} choose how many are played over all
 * configurations and the first one's seed, and {@code pgweir.failures} how many failures to gather.
 */
@ExtendWith(LeakCheck.class)
class DifferentialTest {
  private static final int SEQUENCES = Integer.getInteger("pgweir.sequences", 400);
  private static final long SEED = Long.getLong("pgweir.seed", 1);
  private static final int FAILURES = Integer.getInteger("pgweir.failures", 1);
  private static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("pgweir.patience", 30));

  @ParameterizedTest
  @CsvSource({
    "0, server_round_robin=1 event_loops=1",
    "1, server_round_robin=0 event_loops=4 max_prepared_statements=2"
  })
  void generatedSequencesGetTheRepliesThatPostgresGives(int parity, String configuration) {
    String[] settings = configuration.split(" ", -1);
    List<String> failures = new ArrayList<>();
    long batched = 0;
    long seed = SEED + Math.floorMod(SEED + parity, 2);
    while (seed < SEED + SEQUENCES && failures.size() < FAILURES) {
      Optional<String> failure = Optional.empty();
      List<Step> culprits = new ArrayList<>();
      try (Player player = new Player(PATIENCE, settings)) {
        for (; seed < SEED + SEQUENCES && failure.isEmpty(); seed += 2) {
          failure = play(player, Steps.of(seed));
          if (failure.isPresent()) {
            System.out.printf("shrinking seed %d: %s%n", seed, failure.get());
          }
          if (failure.isPresent() && seed > SEED + 1) {
            // A server may have been spoilt by the sequence before.
            culprits.addAll(Steps.of(seed - 2));
          }
        }
        batched += player.oracle.rig.batchedReads();
      }
      if (failure.isPresent()) {
        culprits.add(new Step.StartOver());
        culprits.addAll(Steps.of(seed - 2));
        failures.add("seed " + (seed - 2) + shrink(culprits, failure.get(), settings));
        System.out.println(failures.getLast());
      }
    }
    System.out.printf("%s: %d reads were batched%n", configuration, batched);
    assertThat(failures).isEmpty();
    if (SEQUENCES >= 400) {
      assertThat(batched).as("batched reads").isPositive();
    }
  }

  private static Optional<String> play(Player player, List<Step> steps) {
    try {
      player.play(steps);
      return Optional.empty();
    } catch (Twin.Mismatch | UncheckedIOException | ServerError e) {
      return Optional.of(e.getMessage());
    }
  }

  /** Drops and simplifies steps for as long as the sequence still fails on a new pooler. */
  private static String shrink(List<Step> steps, String failure, String[] settings) {
    Player player = null;
    for (int at = steps.size() - 1; at >= 0; at--) {
      List<List<Step>> candidates = simplerAt(steps, at);
      while (!candidates.isEmpty()) {
        List<Step> candidate = candidates.removeFirst();
        player = player == null ? new Player(Duration.ofSeconds(3), settings) : player;
        Optional<String> again = play(player, candidate);
        if (again.isPresent()) {
          player.close();
          player = null;
          failure = again.get();
          candidates = candidate.size() < steps.size() ? List.of() : simplerAt(candidate, at);
          steps = candidate;
        }
      }
    }
    if (player != null) {
      player.close();
    }
    return steps.stream().map(step -> "\n  " + step).collect(Collectors.joining()) + "\n" + failure;
  }

  private static List<List<Step>> simplerAt(List<Step> steps, int at) {
    List<List<Step>> candidates = new ArrayList<>();
    candidates.add(new ArrayList<>(steps));
    candidates.getFirst().remove(at);
    for (Step simpler : steps.get(at).simpler()) {
      candidates.add(new ArrayList<>(steps));
      candidates.getLast().set(at, simpler);
    }
    return candidates;
  }
}
