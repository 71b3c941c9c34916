package dev.pgweir.runtime.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;

/** Fuzzes with JAZZER_FUZZ=1, and otherwise replays the inputs that fuzzing has found. */
class LexerFuzzTest {
  @FuzzTest(maxDuration = "10m")
  void anyBytesAreReadWithinTheirBounds(byte[] text) {
    check(text);
  }

  static void check(byte[] text) {
    // Neighbours that would change the reading if the lexer strayed past either end.
    var padded = new byte[text.length + 2];
    System.arraycopy(text, 0, padded, 1, text.length);
    padded[0] = 'E';
    padded[text.length + 1] = '\'';
    for (boolean standard : new boolean[] {true, false}) {
      Script script = Script.of(text, 0, text.length, standard);
      assertThat(Script.of(padded, 1, text.length, standard).effects()).isEqualTo(script.effects());
      assertThat(Shape.of(padded, 1, text.length, standard))
          .isEqualTo(Shape.of(text, 0, text.length, standard));
      for (Command command : script.commands()) {
        assertThat(command.end()).isBetween(1, text.length);
        assertThat(command.index()).isLessThan(script.statementCount());
      }
      if (!script.effects().has(Effect.WRITES)) {
        assertThat(script.statementCount()).isOne();
      }
    }
    String source = new String(text, UTF_8);
    assertThat(Script.ofRoutine("plpgsql", source).commands()).isEmpty();
    assertThat(Script.ofRoutine("plperl", source).effects().has(Effect.DYNAMIC)).isTrue();
  }
}
