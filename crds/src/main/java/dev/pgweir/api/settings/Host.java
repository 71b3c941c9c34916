package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Required;

/** One PostgreSQL address. */
public record Host(
    @JsonPropertyDescription(
            "A host name, an IP address, or the directory of a Unix socket. A name may have "
                + "several addresses.")
        @Required
        String host,
    @JsonPropertyDescription("The port that PostgreSQL listens on.")
        @Default("5432")
        @Min(1)
        @Max(65535)
        int port) {}
