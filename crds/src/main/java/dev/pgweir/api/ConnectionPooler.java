package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonClassDescription;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.crd.generator.annotation.SchemaSwap;
import io.fabric8.generator.annotation.ValidationRule;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.ShortNames;
import io.fabric8.kubernetes.model.annotation.Version;

/**
 * A set of pooler pods that act as one.
 *
 * <p>The spec is held as the API server sent it, and read by {@link #readSpec}. One resource that
 * cannot be read then gets a condition, instead of breaking the watch on all of them.
 */
@Group("pgweir.dev")
@Version("v1alpha1")
@ShortNames({"pooler", "poolers"})
@JsonClassDescription(
    "A set of PostgreSQL connection pooler pods that act as one, behind a Service.")
@SchemaSwap(
    originalType = ConnectionPooler.class,
    fieldName = "spec",
    targetType = ConnectionPoolerSpec.class)
@ValidationRule(value = "has(self.spec)", message = "spec is required")
@ValidationRule(
    value = "self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')",
    message =
        "the name becomes a Service's: use at most 63 lower-case letters, digits and hyphens,"
            + " starting with a letter")
@AdditionalPrinterColumn(name = "Mode", jsonPath = ".spec.poolMode")
@AdditionalPrinterColumn(name = "Ready", jsonPath = ".status.ready")
@AdditionalPrinterColumn(
    name = "Applied",
    jsonPath = ".status.conditions[?(@.type==\"ConfigApplied\")].status")
@AdditionalPrinterColumn(
    name = "Postgres",
    jsonPath = ".status.conditions[?(@.type==\"PostgresReachable\")].status")
@AdditionalPrinterColumn(
    name = "Clients",
    jsonPath = ".status.clients",
    type = AdditionalPrinterColumn.Type.INTEGER,
    priority = 1)
@AdditionalPrinterColumn(
    name = "Servers",
    jsonPath = ".status.servers",
    type = AdditionalPrinterColumn.Type.INTEGER,
    priority = 1)
@AdditionalPrinterColumn(
    name = "Age",
    jsonPath = ".metadata.creationTimestamp",
    type = AdditionalPrinterColumn.Type.DATE)
public final class ConnectionPooler extends CustomResource<ObjectNode, ConnectionPoolerStatus>
    implements Namespaced {
  /**
   * The label, with the value "true", that lets a ConnectionPooler in its namespace use a Secret.
   */
  public static final String SECRET_LABEL = "pgweir.dev/pooler-secret";

  private static final long serialVersionUID = 1;

  /**
   * The spec, with defaults filled in.
   *
   * @throws IllegalArgumentException naming each field that is wrong
   */
  public ConnectionPoolerSpec readSpec() {
    return SpecReader.read(getSpec());
  }
}
