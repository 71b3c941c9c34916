package dev.pgweir.operator.desired;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.api.ConnectionPoolerSpec;
import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.SettingsModule;
import dev.pgweir.api.settings.Target;
import dev.pgweir.operator.pki.Certificates;
import dev.pgweir.operator.support.Poolers;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DesiredTest {
  private static final Certificates KEYS =
      Certificates.fresh(null, List.of("shop"), Duration.ofDays(1), Instant.EPOCH);
  private static final KubernetesSerialization YAML = new KubernetesSerialization();

  private final Map<String, Secret> secrets = new HashMap<>();

  private static ConnectionPooler pooler(String spec) throws IOException {
    var pooler = new ConnectionPooler();
    pooler.setMetadata(
        new ObjectMetaBuilder().withName("shop").withNamespace("store").withUid("1").build());
    pooler.setSpec(
        (ObjectNode)
            new YAMLMapper().readTree("postgres: {hosts: [{host: db}], maxLag: 3}\n" + spec));
    return pooler;
  }

  private void secret(String name, String... keysAndValues) {
    var secret = new Secret();
    for (int i = 0; i < keysAndValues.length; i += 2) {
      secret
          .getData()
          .put(
              keysAndValues[i],
              Base64.getEncoder().encodeToString(keysAndValues[i + 1].getBytes(UTF_8)));
    }
    secrets.put(name, secret);
  }

  private PoolerConfig config(String spec) throws IOException {
    return DesiredConfig.of(
        pooler(spec).readSpec(),
        new UserSecrets(name -> Optional.ofNullable(secrets.get(name))),
        KEYS);
  }

  private static PodTemplateSpec template(String spec) throws IOException {
    ConnectionPooler pooler = pooler("auth: {}\n" + spec);
    return new DesiredObjects(pooler)
        .deployment(pooler.readSpec(), "image", KEYS, 0)
        .getSpec()
        .getTemplate();
  }

  @Test
  void everyExampleIsAValidSpec() throws IOException {
    try (Stream<Path> files = Files.list(Poolers.EXAMPLES)) {
      List<Path> manifests =
          files
              .filter(file -> file.toString().endsWith(".yaml") && !file.endsWith("secret.yaml"))
              .toList();
      assertThat(manifests).hasSizeGreaterThan(5);
      for (Path manifest : manifests) {
        assertThat(
                YAML.unmarshal(Files.readString(manifest), ConnectionPooler.class)
                    .readSpec()
                    .postgres()
                    .hosts())
            .isNotEmpty();
      }
    }
  }

  @Test
  void usersComeFromBothKindsOfSecretAsPeopleSaveThem() throws IOException {
    secret("one", "username", "zoë\n", "password", " pä ss\r\n");
    secret("many", "userlist.txt", "\uFEFF\"ann\" \"a\"\r\n\"bob\" \"b\"\r\n");

    assertThat(config("auth: {userSecrets: [one, many]}").auth().users())
        .isEqualTo(Map.of("zoë", " pä ss", "ann", "a", "bob", "b"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          auth: {userSecrets: [absent]}       | kubectl label secret absent
          auth: {userSecrets: [nameless]}     | needs username and password keys
          auth: {userSecrets: [ann, other]}   | Secrets ann and other give user ann different passwords
          auth: {userSecrets: [list]}         | line 1
          auth: {keytabSecret: ann}           | needs a key named keytab
          """)
  void aWrongSecretIsNamedAndNeverQuoted(String spec, String advice) {
    secret("nameless", "password", "hunter2");
    secret("ann", "username", "ann", "password", "hunter2");
    secret("other", "username", "ann", "password", "hunter3");
    secret("list", "userlist.txt", "ann hunter2");

    assertThatThrownBy(() -> config(spec))
        .isInstanceOf(Problem.class)
        .hasMessageContaining(advice)
        .hasMessageNotContaining("hunter");
  }

  @Test
  void everySecretThatIsReadIsWatched() throws IOException {
    ConnectionPoolerSpec spec =
        pooler(
                """
                postgres: {hosts: [{host: db}], monitor: {secret: a}, tls: {caSecret: b, certificateSecret: c}}
                tls: {caSecret: d, certificateSecret: e}
                auth:
                  userSecrets: [f]
                  keytabSecret: g
                  oauth: {jwksSecret: h}
                  ldap: {url: "ldap://directory", caSecret: i, bindPasswordSecret: j}
                databases: {shop: {userSecret: k}}
                """)
            .readSpec();
    secret(
        "all",
        "username",
        "u",
        "password",
        "",
        "ca.crt",
        "",
        "tls.crt",
        "",
        "tls.key",
        "",
        "keytab",
        "",
        "jwks.json",
        "");
    var read = new HashSet<String>();
    var recording =
        new UserSecrets(name -> {
          read.add(name);
          return Optional.of(secrets.get("all"));
        });

    DesiredConfig.of(spec, recording, KEYS);

    assertThat(UserSecrets.namedBy(spec)).hasSize(11).isEqualTo(read);
  }

  @Test
  void anEntryInheritsWhatItLeavesUnsetAndOtherNamesPassOnUnlessForbidden() throws IOException {
    String spec = "auth: {}\ndatabases: {shop_ro: {dbname: shop, target: standby}}\n";
    Database alias = config(spec).database("shop_ro");

    assertThat(alias.hosts()).containsExactly(new Host("db", 5432));
    assertThat(alias.routing().target()).isEqualTo(Target.STANDBY);
    assertThat(alias.routing().maxLag()).isEqualTo(3);
    assertThat(config(spec).database("other")).isNotNull();
    assertThat(config(spec + "onlyListedDatabases: true").database("other")).isNull();
  }

  @Test
  void theBootCopyReadsBackEqualAndHoldsNeitherTheCasKeyNorTheOperators() throws IOException {
    PoolerConfig config = config("auth: {}\nusers: {ann: {poolSize: 2}}");
    String json =
        DesiredObjects.contentOf(new DesiredObjects(pooler("auth: {}")).configSecret(config))
            .get(PodContract.CONFIG_FILE);

    assertThat(SettingsModule.mapper().readValue(json, PoolerConfig.class)).isEqualTo(config);
    assertThat(json.replace("\\n", "\n"))
        .contains(KEYS.pod().keyPem())
        .doesNotContain(KEYS.ca().keyPem(), KEYS.operator().keyPem());
  }

  @Test
  void poolSettingsStayOutOfThePodTemplate() throws IOException {
    assertThat(
            template(
                "poolMode: statement\nreplicas: 3\nlimits: {defaultPoolSize: 1}\ntimeouts: {drainTimeout: 200}"))
        .isEqualTo(template(""));
  }

  @Test
  void aLongDrainGetsAGracePeriodToMatch() throws IOException {
    assertThat(
            template("timeouts: {drainTimeout: 900}").getSpec().getTerminationGracePeriodSeconds())
        .isEqualTo(915);
  }

  @Test
  void aUsersLabelsCannotMoveAPodToAnotherPooler() throws IOException {
    assertThat(
            template("pods: {labels: {team: a, pgweir.dev/pooler: other}}")
                .getMetadata()
                .getLabels())
        .containsEntry("team", "a")
        .containsEntry(Names.POOLER, "shop");
  }

  @Test
  void theNetworkPolicyKeepsTheControlPortForTheOperator() throws IOException {
    ConnectionPooler pooler =
        pooler("auth: {}\nnetworkPolicy: {clients: [{podSelector: {matchLabels: {app: web}}}]}");
    NetworkPolicy policy =
        new DesiredObjects(pooler).networkPolicy(pooler.readSpec().networkPolicy(), "ops");

    assertThat(YAML.convertValue(policy.getSpec().getIngress(), JsonNode.class))
        .isEqualTo(
            new YAMLMapper()
                .readTree(
                    """
                    - from:
                        - podSelector: {matchLabels: {app: web}}
                        - podSelector: {matchLabels: {pgweir.dev/pooler: shop}}
                      ports: [{port: 5432, protocol: TCP}, {port: 9127, protocol: TCP}]
                    - from:
                        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ops}}
                          podSelector: {matchLabels: {app.kubernetes.io/name: pgweir-operator}}
                      ports: [{port: 9128, protocol: TCP}]
                    """));
  }
}
