package dev.pgweir.runtime.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

class LogTest {
  private static final PoolerConfig DEFAULTS = Settings.defaults(PoolerConfig.class);

  @AfterEach
  void logAsBefore() {
    Log.configure(DEFAULTS);
  }

  @Test
  void aClientsTextCannotForgeALineOrSteerATerminal() {
    var line = new Line(0, Level.WARN, "x", "user a\n2027 LOG forged\u001b[2J\u202e\\n é", null);
    assertThat(line.text())
        .startsWith("1970-01-01 00:00:00.000 UTC [")
        .endsWith("] WARNING user a\\n2027 LOG forged\\u001b[2J\\u202e\\\\n é");
  }

  @Test
  void anyMessageIsOneLineOfJsonThatReadsBackTheSame() throws IOException {
    var random = new Random(3);
    var json = new ObjectMapper();
    for (int round = 0; round < 300; round++) {
      int[] characters = random.ints(20, 0, round % 2 == 0 ? 128 : 0x2100).toArray();
      String message = new String(characters, 0, characters.length);
      String written = new Line(0, Level.INFO, "x", message, new IOException(message)).json();
      assertThat(written.lines()).hasSize(1);
      assertThat(json.readTree(written).get("message").asText()).isEqualTo(message);
    }
  }

  @Test
  void configuringAgainReopensARotatedFile(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("pgweir.log");
    PoolerConfig config = Settings.with(DEFAULTS, "listening.logfile", file.toString());
    Log.configure(config);
    LoggerFactory.getLogger(LogTest.class).info("before {}", 1);
    Path rotated = Files.move(file, folder.resolve("old.log"));
    Log.configure(config);
    LoggerFactory.getLogger(LogTest.class).info("after {}", 2);
    LoggerFactory.getLogger(LogTest.class).debug("detail");
    await().until(Log::flush);
    assertThat(rotated).content().contains("LOG before 1").doesNotContain("after");
    assertThat(file).content().contains("LOG after 2").doesNotContain("detail");
  }

  @Test
  void aLogFileThatCannotBeOpenedIsRefused(@TempDir Path folder) {
    PoolerConfig config = Settings.with(DEFAULTS, "listening.logfile", folder + "/missing/a.log");
    assertThatThrownBy(() -> Log.configure(config))
        .hasMessageContaining("cannot open logfile " + folder);
  }
}
