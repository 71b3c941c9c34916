package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import java.util.Map;

/** What may be chosen about the Service. */
@ValidationRule(
    value = "!has(self.loadBalancerSourceRanges) || self.type == 'LoadBalancer'",
    message = "loadBalancerSourceRanges needs type LoadBalancer")
public record ServiceOptions(
    @JsonPropertyDescription("How the Service is exposed.") @Default("ClusterIP") Exposure type,
    @JsonPropertyDescription("Extra labels on the Service.") Map<String, String> labels,
    @JsonPropertyDescription("Annotations on the Service.") Map<String, String> annotations,
    @JsonPropertyDescription("The address ranges that a load balancer admits.")
        List<String> loadBalancerSourceRanges) {

  /** The Service types that have an address. */
  public enum Exposure {
    @JsonProperty("ClusterIP")
    CLUSTER_IP,
    @JsonProperty("NodePort")
    NODE_PORT,
    @JsonProperty("LoadBalancer")
    LOAD_BALANCER
  }
}
