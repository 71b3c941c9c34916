package dev.pgweir.api;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.pgweir.api.settings.Balance;
import dev.pgweir.api.settings.DatabaseOverrides;
import dev.pgweir.api.settings.Host;
import dev.pgweir.api.settings.Target;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import io.fabric8.generator.annotation.Size;
import io.fabric8.generator.annotation.ValidationRule;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One name that clients may connect to. What it leaves unset comes from the rest of the spec. */
@ValidationRule(
    value = "!(has(self.user) && has(self.userSecret))",
    message = "set user or userSecret, not both")
public record DatabaseSpec(
    @JsonPropertyDescription("The database's name in PostgreSQL, if it is not the entry's.")
        String dbname,
    @JsonPropertyDescription("Hosts for this entry, in place of postgres.hosts.") @Size(max = 64)
        List<Host> hosts,
    @JsonPropertyDescription("Which hosts may serve this entry, in place of postgres.target.")
        @Nullable Target target,
    @JsonPropertyDescription("In place of postgres.loadBalanceHosts.")
        @Nullable Balance loadBalanceHosts,
    @JsonPropertyDescription("In place of postgres.maxLag.") @Min(0) @Max(31536000)
        @Nullable Double maxLag,
    @JsonPropertyDescription(
            "The user that all server connections log in as, so that the entry has one pool. Its"
                + " password comes from auth.userSecrets.")
        String user,
    @JsonPropertyDescription(
            "As user, but from a Secret with username and password keys, which clients cannot log"
                + " in with.")
        String userSecret,
    @JsonPropertyDescription("In place of auth.authUser.") String authUser,
    @JsonPropertyDescription("In place of auth.authQuery.") String authQuery,
    @JsonPropertyDescription("In place of auth.authDbname.") String authDbname,
    @JsonUnwrapped DatabaseOverrides overrides) {}
