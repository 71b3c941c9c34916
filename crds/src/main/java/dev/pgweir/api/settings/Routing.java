package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import org.jspecify.annotations.Nullable;

/** Which of its hosts a database entry uses. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Routing(
    @JsonPropertyDescription(
            "Which hosts may serve. Unset means primary where there are several hosts or "
                + "addresses, and any where there is one.")
        @Ini("target_session_attrs")
        @Nullable Target target,
    @JsonPropertyDescription(
            "How to choose among several such hosts: by least outstanding work, in turn, or "
                + "(disable) the first that works.")
        @Default("least-work")
        Balance loadBalanceHosts,
    @JsonPropertyDescription(
            "Seconds that a standby may be behind before it is taken out, until it has caught up."
                + " 0 is unlimited.")
        @Default("10")
        @Min(0)
        @Max(Integer.MAX_VALUE)
        double maxLag,
    @JsonPropertyDescription("Seconds between checks of each host's health, role and lag.")
        @Default("1")
        @Min(0.05)
        @Max(3600)
        double healthCheckInterval) {}
