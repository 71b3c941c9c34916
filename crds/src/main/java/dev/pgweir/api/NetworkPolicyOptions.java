package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicyPeer;
import java.util.List;

/** What may be chosen about the NetworkPolicy. */
public record NetworkPolicyOptions(
    @JsonPropertyDescription(
            "Whether the operator keeps one. Policies add up, so in a namespace that denies by"
                + " default, either list clients or turn this off and write your own.")
        @Default("true")
        boolean enabled,
    @JsonPropertyDescription("Who may reach ports 5432 and 9127. Empty is everyone.")
        List<NetworkPolicyPeer> clients) {}
