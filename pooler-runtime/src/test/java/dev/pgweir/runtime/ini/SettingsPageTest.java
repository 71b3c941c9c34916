package dev.pgweir.runtime.ini;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pgweir.api.settings.Setting;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Makes docs/settings.md from the declarations. */
class SettingsPageTest {
  private static final Path PAGE = Path.of("../docs/settings.md");
  private static final String UPDATE =
      "mvn test -pl pooler-runtime -am -Dtest=SettingsPageTest -Dsurefire.failIfNoSpecifiedTests=false -Dupdate";

  /** A group of keys, by the start of their path, and where its fields are in the resource. */
  private record Group(String title, String path, String inResource) {}

  private static final List<Group> GROUPS =
      List.of(
          new Group("Pool mode", "poolMode", "`spec`"),
          new Group("Limits", "limits.", "`spec.limits`"),
          new Group("Timeouts", "timeouts.", "`spec.timeouts`"),
          new Group("Pooling", "pooling.", "`spec.pooling`"),
          new Group("Network", "network.", "`spec.network`"),
          new Group("Logging", "logging.", "`spec.logging`"),
          new Group("Logins", "auth.", "`spec.auth`, or `spec.auth.oauth` for the `oauth_` keys"),
          new Group("TLS to clients", "clientTls.", "`spec.tls`"),
          new Group("TLS to PostgreSQL", "serverTls.", "`spec.postgres.tls`"),
          new Group("Health checks", "monitor.", ""),
          new Group("The process", "listening.", ""),
          new Group("Peers", "fleet.", ""));

  @Test
  void theReferencePageMatchesTheDeclarations() throws IOException {
    if (System.getProperty("update") != null) {
      Files.writeString(PAGE, page());
    }
    assertThat(Files.readString(PAGE))
        .as("docs/settings.md is stale; run: " + UPDATE)
        .isEqualTo(page());
  }

  @Test
  void everyKeyIsInAGroup() {
    assertThat(IniKey.GLOBAL.values())
        .allMatch(key -> GROUPS.stream().anyMatch(group -> key.path().startsWith(group.path)));
  }

  private static String page() {
    var page =
        new StringBuilder(
            """
            # Settings

            <!-- Generated from the declarations in crds. To update: %s -->

            Each setting has a key in the ini file and, where it makes sense in a pod, a field in the ConnectionPooler.
            What the ini names as a file or holds as a password, the resource takes from a Secret:
            `kubectl explain connectionpooler.spec --recursive` lists those fields too.
            A change applies at the next reload, unless it is marked *restart*. Flags are 1 or 0 in the ini, and `true` or
            `false` in the resource. [Moving from PgBouncer](pgbouncer.md) has the file's syntax.

            ## [pgbouncer]
            """
                .formatted(UPDATE));
    for (Group group : GROUPS) {
      boolean fields = !group.inResource.isEmpty();
      page.append("\n### ").append(group.title).append("\n\n");
      page.append(
          fields ? "In the resource, these are fields of " + group.inResource + ".\n\n" : "");
      page.append(
          table(
              IniKey.GLOBAL.values().stream()
                  .filter(key -> key.path().startsWith(group.path))
                  .toList(),
              fields));
    }
    page.append("\n### Accepted, with no effect\n\n| Key | Why |\n|---|---|\n");
    new TreeMap<>(IniKey.IGNORED)
        .forEach((key, why) -> page.append("| `" + key + "` | " + why + " |\n"));
    return page
        + """

        ## [databases]

        ```ini
        shop = host=db1,db2 port=5432,5433 target_session_attrs=primary pool_size=50
        * = host=db1
        ```

        The key is the name that clients use, and `*` serves all names that are not listed. `host` is a list of names,
        addresses or socket directories, and defaults to `unix_socket_dir`. `port` is one port or one for each host, and
        defaults to 5432. In the resource, these are fields of `spec.databases.NAME`, except `healthCheckInterval`,
        which is in `spec.postgres`. An override that is not set has the global value.

        %s
        ## [users]

        ```ini
        reports = pool_mode=session max_user_connections=5
        ```

        In the resource, these are fields of `spec.users.NAME`. One that is not set has the database's value, or else
        the global one.

        %s
        ## [peers]

        ```ini
        2 = host=pooler2 port=6432
        ```

        The key is the other process's `peer_id`. A cancel request for one of its clients is forwarded to it.
        `port` defaults to 6432. The operator lists each pod's peers itself.
        """
            .formatted(table(IniKey.DATABASE.values(), true), table(IniKey.USER.values(), true));
  }

  private static String table(Collection<IniKey> keys, boolean fields) {
    String header =
        "| Key |"
            + (fields ? " Field |" : "")
            + " Default | Values | Meaning |\n|---|---|---|---|"
            + (fields ? "---|\n" : "\n");
    return header + keys.stream().map(key -> row(key, fields)).collect(joining());
  }

  private static String row(IniKey key, boolean fields) {
    Setting setting = key.setting();
    String field = setting.isFile() || setting.isSecret() ? "" : "`" + setting.name() + "`";
    String values =
        setting.type().isEnum()
            ? setting.choices().stream().map(Setting::spell).collect(joining(", "))
            : setting.type() == List.class
                ? "list"
                : setting.type() == boolean.class
                    ? "flag"
                    : setting.range().replace(" to " + Integer.MAX_VALUE, " or more");
    return "| `%s`%s |%s %s | %s | %s |\n"
        .formatted(
            key.name(),
            setting.needsRestart() ? " *restart*" : "",
            fields ? " " + field + " |" : "",
            key.defaultText().isEmpty() ? "" : "`" + key.defaultText() + "`",
            values,
            setting.description().replace("<", "&lt;").replace("*", "\\*"));
  }
}
