package dev.pgweir.runtime.ini;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.pgweir.api.settings.Settings;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * With JAZZER_FUZZ=1 this fuzzes. Otherwise it runs the seeds, which are damaged copies of a good
 * file.
 */
class IniFuzzTest {
  static Stream<byte[]> seeds() {
    var random = new Random(11);
    return Stream.generate(
            () -> {
              byte[] bytes = IniConfigTest.CLEAN.getBytes(UTF_8);
              for (int i = random.nextInt(4); i > 0; i--) {
                bytes[random.nextInt(bytes.length)] = bytes[random.nextInt(bytes.length)];
              }
              return bytes;
            })
        .limit(100);
  }

  @MethodSource("seeds")
  @FuzzTest(maxDuration = "10m")
  void anyTextGivesAValidConfigurationOrNamesTheFile(byte[] bytes) {
    // Without these words, no input can make the reader open a file.
    String text =
        new String(bytes, UTF_8)
            .toLowerCase(Locale.ROOT)
            .replace("%include", "include")
            .replace("file", "f");
    try {
      assertThat(Settings.problems(IniConfig.of(Path.of("fuzz.ini"), text).config())).isEmpty();
    } catch (ConfigException refusal) {
      assertThat(refusal).hasMessageStartingWith("fuzz.ini");
    }
  }
}
