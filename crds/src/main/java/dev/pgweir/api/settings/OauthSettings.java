package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;

/** What an OAuth bearer token must show. The options of an hba rule override these. */
public record OauthSettings(
    @JsonPropertyDescription("The issuer's URL, which must equal each token's iss claim.")
        String issuer,
    @JsonPropertyDescription("The value that each token's aud claim must hold.") String audience,
    @JsonPropertyDescription(
            "The scopes, separated by spaces, that clients are told to ask for and that each"
                + " token must grant.")
        String scope,
    @JsonPropertyDescription(
            "Where the issuer's signing keys are. Empty reads that from its discovery document.")
        String jwksUri,
    @JsonPropertyDescription("The claim that names the user.") @Default("sub") String userClaim) {}
