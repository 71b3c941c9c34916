package dev.pgweir.operator.desired;

import dev.pgweir.api.ConnectionPooler;
import java.util.List;
import java.util.Map;

/** The names and labels of one ConnectionPooler's objects. */
public record Names(String name, String namespace) {
  public static final String MANAGED_BY = "app.kubernetes.io/managed-by";
  public static final String MANAGER = "pgweir-operator";

  /** The label that names an object's ConnectionPooler. */
  public static final String POOLER = "pgweir.dev/pooler";

  public static final String CONTAINER = "pgweir";
  public static final String CLIENT_PORT = "postgres";
  public static final String HTTP_PORT = "metrics";
  public static final String CONTROL_PORT = "control";

  public static Names of(ConnectionPooler pooler) {
    return new Names(pooler.getMetadata().getName(), pooler.getMetadata().getNamespace());
  }

  public String configSecret() {
    return name + "-pgweir-config";
  }

  public String caSecret() {
    return name + "-pgweir-ca";
  }

  public Map<String, String> selector() {
    return Map.of(POOLER, name);
  }

  public Map<String, String> labels() {
    return Map.of(
        POOLER,
        name,
        MANAGED_BY,
        MANAGER,
        "app.kubernetes.io/name",
        "pgweir",
        "app.kubernetes.io/instance",
        name);
  }

  public List<String> serviceDnsNames() {
    String qualified = name + "." + namespace;
    return List.of(name, qualified, qualified + ".svc", qualified + ".svc.cluster.local");
  }
}
