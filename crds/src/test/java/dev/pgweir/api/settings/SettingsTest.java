package dev.pgweir.api.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.PoolerConfig;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class SettingsTest {
  private static PoolerConfig read(String json) throws Exception {
    return SettingsModule.mapper().readValue(json, PoolerConfig.class);
  }

  @Test
  void anEmptyObjectReadsAsTheDefaultsWhichAreInRange() throws Exception {
    PoolerConfig config = read("{}");
    assertThat(config).isEqualTo(Settings.defaults(PoolerConfig.class));
    assertThat(config.limits().defaultPoolSize()).isEqualTo(20);
    assertThat(config.fleet()).isEqualTo(Fleet.ALONE);
    assertThat(config.monitor()).isNull();
    assertThat(Settings.problems(config)).isEmpty();
  }

  @Test
  void defaultsAreFilledInAtAnyDepthButAGivenZeroStays() throws Exception {
    PoolerConfig config =
        read(
            """
            {"limits": {"defaultPoolSize": 0, "maxPools": null}, "pooling": {"serverResetQuery": ""},
             "databases": {"*": {"hosts": [{"host": "db"}]}}}
            """);
    assertThat(config.limits().defaultPoolSize()).isZero();
    assertThat(config.limits().maxPools()).isEqualTo(10000);
    assertThat(config.pooling().serverResetQuery()).isEmpty();
    assertThat(config.database("any").hosts()).containsExactly(new Host("db", 5432));
    assertThat(config.database("any").overrides().poolSize()).isNull();
    assertThat(read(SettingsModule.mapper().writeValueAsString(config))).isEqualTo(config);
  }

  @Test
  void valuesOutOfRangeAreReadAndThenReportedByPath() throws Exception {
    PoolerConfig config =
        read(
            """
            {"limits": {"maxClientConn": 0}, "databases": {"a": {"hosts": [{"port": 70000}, null]}}}
            """);
    assertThat(Settings.problems(config))
        .containsExactly(
            "limits.maxClientConn must be 1 to 1000000, not 0",
            "databases[a].hosts[0].host is required",
            "databases[a].hosts[0].port must be 1 to 65535, not 70000",
            "databases[a].hosts[1] is required");
  }

  @Test
  void anyUserListIsReadBackAsItWasWritten() {
    var random = new Random(7);
    for (int round = 0; round < 500; round++) {
      var users = new LinkedHashMap<String, String>();
      for (int i = random.nextInt(4); i > 0; i--) {
        users.put(awkward(random), awkward(random));
      }
      assertThat(UserList.parse(UserList.format(users))).isEqualTo(users);
    }
  }

  @Test
  void aUserListMayHaveCommentsAThirdFieldAndWindowsHabits() {
    assertThat(
            UserList.parse(
                "\uFEFF; all\r\n\t\"a\"\t\"1\" \"\"\r\n# x\r\n\"b\" \"2\" ; old\r\n\"a\" \"3\""))
        .isEqualTo(Map.of("a", "3", "b", "2"));
  }

  @Test
  void aBadUserListLineIsNamedButNotShown() {
    for (String line :
        new String[] {
          "bob hunter2",
          "\"bob\" hunter2",
          "\"bob\" \"hun\"ter2\"",
          "“bob” “hunter2”",
          "\"bob\" ; \"hunter2\""
        }) {
      assertThatThrownBy(() -> UserList.parse("\"a\" \"b\"\n\n" + line))
          .hasMessageStartingWith("line 3: expected")
          .hasMessageNotContaining("ter2");
    }
  }

  private static String awkward(Random random) {
    String letters = "a\"\"' \t;#\\é李";
    return random
        .ints(random.nextInt(6), 0, letters.length())
        .map(letters::charAt)
        .collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append)
        .toString();
  }
}
