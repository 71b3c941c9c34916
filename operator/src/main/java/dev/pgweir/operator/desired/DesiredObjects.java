package dev.pgweir.operator.desired;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.api.ConnectionPoolerSpec;
import dev.pgweir.api.NetworkPolicyOptions;
import dev.pgweir.api.ServiceOptions;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.settings.Setting;
import dev.pgweir.api.settings.SettingsModule;
import dev.pgweir.operator.pki.Certificates;
import io.fabric8.kubernetes.api.model.IntOrString;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.LabelSelectorBuilder;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.api.model.PodTemplateSpec;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.api.model.ServicePortBuilder;
import io.fabric8.kubernetes.api.model.apps.Deployment;
import io.fabric8.kubernetes.api.model.apps.DeploymentBuilder;
import io.fabric8.kubernetes.api.model.apps.DeploymentStrategyBuilder;
import io.fabric8.kubernetes.api.model.apps.RollingUpdateDeployment;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyBuilder;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyIngressRule;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyPeer;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyPeerBuilder;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyPort;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyPortBuilder;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudget;
import io.fabric8.kubernetes.api.model.policy.v1.PodDisruptionBudgetBuilder;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The objects that one ConnectionPooler owns. */
public final class DesiredObjects {
  private static final String OPERATOR_NAME = "pgweir-operator";

  private final ConnectionPooler pooler;
  private final Names names;

  public DesiredObjects(ConnectionPooler pooler) {
    this.pooler = pooler;
    this.names = Names.of(pooler);
  }

  /** The CA's and the operator's keys, which no pod mounts. */
  public Secret caSecret(Certificates certificates) {
    return secret(names.caSecret(), certificates.toData());
  }

  /** The copy of the configuration that pods boot from. */
  public Secret configSecret(PoolerConfig config) {
    return secret(
        names.configSecret(),
        Map.of(PodContract.CONFIG_FILE, SettingsModule.mapper().valueToTree(config).toString()));
  }

  private Secret secret(String name, Map<String, String> content) {
    var secret = new Secret();
    secret.setMetadata(metadata(name).build());
    secret.setType("Opaque");
    content.forEach((key, value) ->
        secret.getData().put(key, Base64.getEncoder().encodeToString(value.getBytes(UTF_8))));
    return secret;
  }

  /** The inverse of the two methods that make Secrets. */
  public static Map<String, String> contentOf(Secret secret) {
    var content = new HashMap<String, String>();
    secret
        .getData()
        .forEach(
            (key, value) -> content.put(key, new String(Base64.getDecoder().decode(value), UTF_8)));
    return content;
  }

  public Service service(ServiceOptions options) {
    var port =
        new ServicePortBuilder()
            .withName(Names.CLIENT_PORT)
            .withPort(PodContract.CLIENT_PORT)
            .withTargetPort(new IntOrString(Names.CLIENT_PORT))
            .withAppProtocol("postgresql");
    return new ServiceBuilder()
        .withMetadata(
            metadata(names.name())
                .withLabels(labelsWith(options.labels()))
                .withAnnotations(options.annotations())
                .build())
        .withNewSpec()
        .withType(Setting.spell(options.type()))
        .withSelector(names.selector())
        .withPorts(port.build())
        .withLoadBalancerSourceRanges(options.loadBalancerSourceRanges())
        .endSpec()
        .build();
  }

  /**
   * Its pod template holds no pool setting and no credential, so those change without a restart.
   */
  public Deployment deployment(
      ConnectionPoolerSpec spec, String image, Certificates certificates, int storedEventLoops) {
    var podMetadata =
        new ObjectMetaBuilder()
            .withLabels(labelsWith(spec.pods().labels()))
            .addToAnnotations(spec.pods().annotations())
            // Pods read these two from the configuration only at start.
            .addToAnnotations("pgweir.dev/ca-key", certificates.caKeyId())
            .addToAnnotations("pgweir.dev/event-loops", String.valueOf(storedEventLoops));
    var strategy =
        new DeploymentStrategyBuilder()
            .withType("RollingUpdate")
            .withRollingUpdate(
                new RollingUpdateDeployment(new IntOrString("25%"), new IntOrString(0)));
    return new DeploymentBuilder()
        .withMetadata(metadata(names.name()).build())
        .withNewSpec()
        .withReplicas(spec.replicas())
        .withRevisionHistoryLimit(2)
        .withSelector(pods(names))
        .withStrategy(strategy.build())
        .withTemplate(new PodTemplateSpec(podMetadata.build(), DesiredPod.of(names, spec, image)))
        .endSpec()
        .build();
  }

  public PodDisruptionBudget disruptionBudget() {
    return new PodDisruptionBudgetBuilder()
        .withMetadata(metadata(names.name()).build())
        .withNewSpec()
        .withSelector(pods(names))
        .withMaxUnavailable(new IntOrString(1))
        .withUnhealthyPodEvictionPolicy("AlwaysAllow")
        .endSpec()
        .build();
  }

  public NetworkPolicy networkPolicy(NetworkPolicyOptions options, String operatorNamespace) {
    var clients = new ArrayList<>(options.clients());
    if (!clients.isEmpty()) {
      // Pods forward cancel requests to each other's client port.
      clients.add(new NetworkPolicyPeerBuilder().withPodSelector(pods(names)).build());
    }
    NetworkPolicyPeer operator =
        new NetworkPolicyPeerBuilder()
            .withNamespaceSelector(
                matching(Map.of("kubernetes.io/metadata.name", operatorNamespace)))
            .withPodSelector(matching(Map.of("app.kubernetes.io/name", OPERATOR_NAME)))
            .build();
    return new NetworkPolicyBuilder()
        .withMetadata(metadata(names.name()).build())
        .withNewSpec()
        .withPodSelector(pods(names))
        .withPolicyTypes("Ingress")
        .withIngress(
            new NetworkPolicyIngressRule(
                clients, List.of(port(PodContract.CLIENT_PORT), port(PodContract.HTTP_PORT))),
            new NetworkPolicyIngressRule(
                List.of(operator), List.of(port(PodContract.CONTROL_PORT))))
        .endSpec()
        .build();
  }

  private static NetworkPolicyPort port(int number) {
    return new NetworkPolicyPortBuilder()
        .withProtocol("TCP")
        .withPort(new IntOrString(number))
        .build();
  }

  static LabelSelector pods(Names names) {
    return matching(names.selector());
  }

  private static LabelSelector matching(Map<String, String> labels) {
    return new LabelSelectorBuilder().withMatchLabels(labels).build();
  }

  private Map<String, String> labelsWith(Map<String, String> extra) {
    var labels = new TreeMap<>(extra);
    labels.putAll(names.labels());
    return labels;
  }

  private ObjectMetaBuilder metadata(String name) {
    return new ObjectMetaBuilder()
        .withName(name)
        .withNamespace(names.namespace())
        .withLabels(labelsWith(Map.of()))
        .withOwnerReferences(
            new OwnerReferenceBuilder()
                .withApiVersion(pooler.getApiVersion())
                .withKind(pooler.getKind())
                .withName(names.name())
                .withUid(pooler.getMetadata().getUid())
                .withController(true)
                .build());
  }
}
