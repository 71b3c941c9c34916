package dev.pgweir.runtime.ini;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.Monitor;
import dev.pgweir.api.control.Peer;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.PoolMode;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.api.settings.Target;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class IniConfigTest {
  static final String CLEAN =
      """
      [databases]
      shop = host=a,b port=5432,5433 target_session_attrs=primary pool_size=5
      café = host=::1 user=zoë password='pä ss''#;' connect_query='SET a = 1; SET b = 2'
      * = port=6000
      [users]
      李 = pool_mode=statement query_timeout=0.5
      [peers]
      2 = host=other
      [pgbouncer]
      pool_mode = transaction
      listen_addr = 127.0.0.1, ::1
      admin_users = alice, bob
      server_reset_query = RESET ALL ; DEALLOCATE ALL
      log_connections = 0
      peer_id = 1
      monitor_user = watch
      """;

  @TempDir Path folder;

  private IniConfig read(String text) {
    return IniConfig.of(folder.resolve("pgbouncer.ini"), text);
  }

  @Test
  void everySectionIsReadIntoItsTypedSettings() {
    PoolerConfig config = read(CLEAN).config();
    assertThat(config.poolMode()).isEqualTo(PoolMode.TRANSACTION);
    assertThat(config.listening().listenAddr()).containsExactly("127.0.0.1", "::1");
    assertThat(config.auth().settings().adminUsers()).containsExactly("alice", "bob");
    assertThat(config.pooling().serverResetQuery()).isEqualTo("RESET ALL ; DEALLOCATE ALL");
    assertThat(config.logging().logConnections()).isFalse();
    assertThat(config.monitor()).isEqualTo(new Monitor("watch", "", "postgres"));
    Database shop = config.database("shop");
    assertThat(shop.hosts()).containsExactly(new Host("a", 5432), new Host("b", 5433));
    assertThat(shop.routing().target()).isEqualTo(Target.PRIMARY);
    assertThat(shop.overrides().poolSize()).isEqualTo(5);
    assertThat(config.database("café").password()).isEqualTo("pä ss'#;");
    assertThat(config.database("café").overrides().connectQuery())
        .isEqualTo("SET a = 1; SET b = 2");
    assertThat(config.database("other").hosts()).containsExactly(new Host("/tmp", 6000));
    assertThat(config.users().get("李").queryTimeout()).isEqualTo(0.5);
    assertThat(config.fleet().peerId()).isEqualTo(1);
    assertThat(config.fleet().peers()).containsExactly(new Peer(2, "other", 6432));
    assertThat(Settings.problems(config)).isEmpty();
  }

  static Stream<Named<UnaryOperator<String>>> habits() {
    return Stream.of(
        Named.of("CRLF", text -> text.replace("\n", "\r\n")),
        Named.of("a byte order mark", text -> "\uFEFF" + text),
        Named.of("no last line end", String::strip),
        Named.of("indented and padded", text -> text.replace("\n", " \t\n\n\t  ")),
        Named.of(
            "tabs",
            text -> text.replaceAll("(?m)^(\\S+) = ", "$1\t=\t").replace(" port=", "\tport=")),
        Named.of("pasted spaces", text -> text.replace("pool_mode = ", "pool_mode\u00A0=\u00A0")),
        Named.of(
            "capitals",
            text ->
                text.replace("[pgbouncer]", "[PgBouncer]")
                    .replace("pool_mode", "POOL_MODE")
                    .replace("transaction", "Transaction")),
        Named.of(
            "quotes",
            text ->
                text.replace("transaction", "\"transaction\"")
                    .replace("shop", "'shop'")
                    .replace("alice, bob", "'alice, bob'")
                    .replace("host=other", "host=\"other\"")),
        Named.of(
            "comments",
            text ->
                "; top\n# top\n"
                    + text.replace("transaction", "transaction ; why")
                        .replace("size=5", "size=5  # few")
                        .replace("[users]", "[users] ; who")),
        Named.of("spaces around =", text -> text.replace("pool_size=5", "pool_size = 5")),
        Named.of("words for flags", text -> text.replace("= 0\n", "= off\n")),
        Named.of(
            "repeated keys",
            text ->
                "[pgbouncer]\npool_mode=session\n[databases]\nshop = host=old user=x\n" + text));
  }

  @ParameterizedTest
  @MethodSource("habits")
  void aFileAsPeopleSaveItGivesTheSameConfiguration(UnaryOperator<String> habit) {
    assertThat(habit.apply(CLEAN)).isNotEqualTo(CLEAN);
    assertThat(read(habit.apply(CLEAN)).config()).isEqualTo(read(CLEAN).config());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          pgbouncer | max_client_con = 5       | unknown setting "max_client_con"; the nearest valid one is max_client_conn
          pgbouncer | pool_mode = trans        | pool_mode must be one of session, transaction, statement, not "trans"
          pgbouncer | max_client_conn = 1,000  | must be a whole number, in digits only, not "1,000"
          pgbouncer | listen_port = 99999999999 | listen_port must be 0 to 65535, not 99999999999
          pgbouncer | query_timeout = 5min     | must be a number of seconds
          pgbouncer | query_timeout = 1e999    | query_timeout must be 0 to
          pgbouncer | shop = host=a password=hunter2 | belongs under [databases]
          pgbouncer | auth_file = missing.txt  | missing.txt: no such file
          pgbouncer | hunter2                  | expected name = value
          pgbouncer | [database]               | the nearest valid one is databases
          databases | pgbouncer = host=a       | reserved
          databases | a = host=a pool_sise=1   | the nearest valid one is pool_size
          databases | a = host=a,b,c port=1,2  | 2 ports for 3 hosts
          databases | a = host=db:5432         | the port goes in port=
          databases | a = host=a;password=hunter2 | separated by spaces
          databases | a = port=1;password=hunter2 | port must be a whole number
          databases | a = user= password=hunter2 | user has no value
          databases | a = password=my hunter2  | after password
          databases | a = password=my hunter2=x | after password
          databases | a = password='hunter2    | single quotes
          databases | a = postgres://u:hunter2@h/d | URLs are not read
          users     | a = pool_size=-2         | pool_size must be 0 to 1000000, not -2
          peers     | 0 = host=a               | a peer's id must be a whole number from 1 to 16383
          """)
  void aBadLineIsNamedWithItsCauseAndNoPassword(String section, String line, String cause) {
    assertThatThrownBy(() -> read("; a comment\n[" + section + "]\n\n" + line))
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining("pgbouncer.ini, line 4: ")
        .hasMessageContaining(cause)
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void anIncludedFileContinuesTheSectionAndHasItsOwnLineNumbers() throws IOException {
    Files.writeString(folder.resolve("more.ini"), "default_pool_size = 7\n");
    assertThat(read("[pgbouncer]\n%include more.ini").config().limits().defaultPoolSize())
        .isEqualTo(7);
    Files.writeString(folder.resolve("more.ini"), "\nnonsense\n");
    assertThatThrownBy(() -> read("[pgbouncer]\n%include more.ini"))
        .hasMessageContaining("more.ini, line 2: expected");
    Files.writeString(folder.resolve("more.ini"), "%include more.ini");
    assertThatThrownBy(() -> read("%include more.ini")).hasMessageContaining("include itself");
  }

  @Test
  void anotherEncodingIsRefusedUnlessOnlyACommentShowsIt() throws IOException {
    Path file = folder.resolve("a.ini");
    Files.writeString(file, "; café\n[pgbouncer]\npeer_id = 3", ISO_8859_1);
    assertThat(IniConfig.read(file).config().fleet().peerId()).isEqualTo(3);
    Files.writeString(file, "[databases]\ncafé = host=a", ISO_8859_1);
    assertThatThrownBy(() -> IniConfig.read(file))
        .hasMessageContaining("line 2: this is not UTF-8");
    Files.writeString(file, CLEAN, UTF_16);
    assertThatThrownBy(() -> IniConfig.read(file))
        .hasMessageContaining("line 1: this is not UTF-8");
  }

  @Test
  void namedFilesAreReadAsContentAndUnusedOnesNeedNotExist() throws IOException {
    Files.writeString(folder.resolve("users.txt"), "\"zoë\" \"pä\"\"ss\"\n");
    IniConfig ini =
        read("[pgbouncer]\nauth_file = users.txt\nauth_hba_file = missing\npkt_buf = 8192");
    assertThat(ini.config().auth().users()).isEqualTo(Map.of("zoë", "pä\"ss"));
    assertThat(ini.config().auth().userFile()).isTrue();
    assertThat(ini.notes()).hasSize(2).allMatch(note -> note.contains("has no effect"));
    assertThat(ini.watchedFiles().values()).containsExactly(folder.resolve("users.txt"));
  }

  @Test
  void everyDefaultCanBeWrittenBackWithoutChangingAnything() {
    var text = new StringBuilder("[pgbouncer]\n");
    IniKey.GLOBAL.values().stream()
        .filter(key -> !key.name().startsWith("monitor_"))
        .forEach(
            key -> text.append(key.name()).append(" = ").append(key.defaultText()).append('\n'));
    assertThat(read(text.toString()).config()).isEqualTo(Settings.defaults(PoolerConfig.class));
  }

  @Test
  void everyKeyHasADescription() {
    for (var keys : List.of(IniKey.GLOBAL, IniKey.DATABASE, IniKey.USER)) {
      assertThat(keys.values())
          .allSatisfy(key -> assertThat(key.setting().description()).as(key.name()).endsWith("."));
    }
  }
}
