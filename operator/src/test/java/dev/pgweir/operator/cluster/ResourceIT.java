package dev.pgweir.operator.cluster;

import static dev.pgweir.operator.support.Poolers.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.operator.desired.Names;
import dev.pgweir.operator.support.Poolers;
import dev.pgweir.testkit.Ports;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the API server, the operator and the installers do with resources. */
class ResourceIT extends ClusterTestBase {
  private static final String OWNED_KINDS =
      "deployments,replicasets,pods,services,secrets,poddisruptionbudgets,networkpolicies";
  private static final String MINIMAL =
      "postgres: {hosts: [{host: 127.0.0.1}]}\nauth: {authType: delegate}\n";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ok   | poolMode: sometimes                                  | supported values
          ok   | limits: {defaultPoolSize: -1}                        | spec.limits.defaultPoolSize
          ok   | limits: {minPoolSize: 30}                            | must not be above
          ok   | replicas: 3~limits: {maxDbConnections: 2}            | must be at least replicas
          ok   | auth: {}                                             | nobody could log in
          ok   | auth: {authType: hba}                                | set both or neither
          ok   | postgres: {hosts: []}                                | at least 1 items
          ok   | tls: {sslmode: verify-ca}                            | need caSecret
          ok   | databases: {pgbouncer: {}}                           | belongs to the console
          a.b  | paused: false                                        | becomes a Service's
          """)
  void theApiServerRefusesABadManifestWithAReason(String name, String lines, String reason) {
    assertThatThrownBy(() -> poolers.create(name, MINIMAL + lines.replace('~', '\n')))
        .hasMessageContaining(reason);
  }

  @Test
  void theApiServerAcceptsEveryExample() throws IOException {
    try (Stream<Path> files = Files.list(Poolers.EXAMPLES)) {
      long manifests = files.filter(file -> file.toString().endsWith(".yaml")).count();
      assertThat(
              kubectl("apply", "--dry-run=server", "-f", Poolers.EXAMPLES.toString())
                  .lines()
                  .filter(line -> line.endsWith("(server dry run)")))
          .hasSize((int) manifests);
    }
  }

  @Test
  void eachObstacleGivesAConditionAndAnEventAndDeletingLeavesNothing() {
    client
        .resource(
            new SecretBuilder()
                .withNewMetadata()
                .withName("bare")
                .endMetadata()
                .withStringData(Map.of("username", "a", "password", "b"))
                .build())
        .create();
    poolers.create(
        "stuck",
        "{postgres: {hosts: [{host: %s, port: %d}]}, auth: {userSecrets: [bare]}, pods: {nodeSelector: {absent: node}}}",
        host,
        Ports.free());
    poolers.await("stuck", "Ready", "SecretMissing");

    kubectl("label", "secret", "bare", ConnectionPooler.SECRET_LABEL + "=true");
    assertThat(poolers.await("stuck", "Ready", "PodsCannotStart").getMessage())
        .contains("Unschedulable");

    poolers.edit("stuck", "pods: null");
    assertThat(poolers.await("stuck", "PostgresReachable", "False").getMessage()).contains(host);
    poolers.await("stuck", "Ready", "True");
    assertThat(poolers.eventReasons("stuck"))
        .contains("SecretMissing", "PodsCannotStart", "Unreachable");

    kubectl("scale", "deployment/stuck", "--replicas=0");
    client.services().withName("stuck").delete();
    eventually()
        .until(() ->
            client.apps().deployments().withName("stuck").get().getSpec().getReplicas() == 1
                && client.services().withName("stuck").get() != null);
    assertThat(
            kubectl(
                "get",
                "--raw",
                "/apis/pgweir.dev/v1alpha1/namespaces/"
                    + namespace
                    + "/connectionpoolers/stuck/scale"))
        .contains("\"selector\":\"pgweir.dev/pooler=stuck\"");

    poolers.resource("stuck").delete();
    eventually()
        .until(
            () -> kubectl("get", OWNED_KINDS, "-l", Names.POOLER + "=stuck", "-o", "name"),
            String::isEmpty);
  }

  @Test
  void thePackagedChartInstallsInOneNamespaceUpgradesAndUninstalls(@TempDir Path folder)
      throws SQLException {
    scaleOperator(0);
    String[] image =
        client
            .apps()
            .deployments()
            .inNamespace(OPERATOR_NAMESPACE)
            .withName(OPERATOR)
            .get()
            .getSpec()
            .getTemplate()
            .getSpec()
            .getContainers()
            .getFirst()
            .getImage()
            .split("/" + OPERATOR + ":", -1);
    String archive =
        tool("helm", "package", "../deploy/helm/pgweir", "-d", folder.toString())
            .replaceAll("(?s).*saved it to: (\\S+).*", "$1");
    tool(
        "helm",
        "install",
        "pgweir",
        archive,
        "--wait",
        "--set",
        "watchNamespaces={%s},image.registry=%s,image.tag=%s"
            .formatted(namespace, image[0], image[1]));
    start("replicas: 1");
    List<String> before = processes();

    kubectl("apply", "--server-side", "--force-conflicts", "-k", "../deploy/crd");
    tool(
        "helm",
        "upgrade",
        "pgweir",
        archive,
        "--wait",
        "--reuse-values",
        "--set",
        "monitoring.dashboard=true,resources.requests.cpu=50m");
    poolers.edit(NAME, "limits: {defaultPoolSize: 3}");
    poolers.await(NAME, "ConfigApplied", "True");
    assertThat(shop.ask(service(), "SELECT 1")).isEqualTo("1");
    assertThat(processes()).isEqualTo(before);

    tool("helm", "uninstall", "pgweir", "--wait");
    assertThat(
            kubectl(
                "get", "deployments,roles,rolebindings,serviceaccounts,configmaps", "-o", "name"))
        .doesNotContain("pgweir");
    poolers.resource(NAME).delete();
  }
}
