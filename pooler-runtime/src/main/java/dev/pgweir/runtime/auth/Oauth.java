package dev.pgweir.runtime.auth;

import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JOSEObjectType;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.KeySourceException;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.source.ImmutableJWKSet;
import com.nimbusds.jose.jwk.source.JWKSource;
import com.nimbusds.jose.jwk.source.JWKSourceBuilder;
import com.nimbusds.jose.jwk.source.RateLimitReachedException;
import com.nimbusds.jose.proc.BadJOSEException;
import com.nimbusds.jose.proc.DefaultJOSEObjectTypeVerifier;
import com.nimbusds.jose.proc.JWSVerificationKeySelector;
import com.nimbusds.jose.proc.SecurityContext;
import com.nimbusds.jose.util.DefaultResourceRetriever;
import com.nimbusds.jose.util.JSONObjectUtils;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import com.nimbusds.jwt.proc.DefaultJWTClaimsVerifier;
import com.nimbusds.jwt.proc.DefaultJWTProcessor;
import dev.pgweir.api.settings.OauthSettings;
import java.io.IOException;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.URL;
import java.text.ParseException;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Checks OAuth bearer tokens that are signed JWTs, against one issuer's keys. */
public final class Oauth {
  private static final DefaultResourceRetriever WEB =
      new DefaultResourceRetriever(5_000, 5_000, 1 << 20);

  private final String issuer;
  private final String audience;
  private final String scope;
  private final String userClaim;
  private volatile @Nullable JWKSource<SecurityContext> keys;

  /**
   * Checks the settings, and throws IllegalArgumentException if they cannot work.
   *
   * @param jwks a key set to use in place of the issuer's, or ""
   */
  public Oauth(OauthSettings defaults, Options options, String jwks) {
    issuer = options.get("issuer", defaults.issuer());
    audience = options.get("audience", defaults.audience());
    scope = options.get("scope", defaults.scope());
    userClaim = options.get("user_claim", defaults.userClaim());
    if (issuer.isEmpty() || audience.isEmpty()) {
      throw new IllegalArgumentException("oauth needs an issuer and an audience");
    }
    secureUrl(issuer);
    // A rule for another issuer must not trust the default issuer's keys.
    boolean usual = defaults.issuer().isEmpty() || issuer.equals(defaults.issuer());
    String jwksUri = options.get("jwks_uri", usual && jwks.isEmpty() ? defaults.jwksUri() : "");
    if (!jwksUri.isEmpty()) {
      keys = published(jwksUri);
    } else if (usual && !jwks.isEmpty()) {
      try {
        keys = new ImmutableJWKSet<>(JWKSet.parse(jwks).toPublicJWKSet());
      } catch (ParseException e) {
        throw new IllegalArgumentException("the OAuth key set is invalid: " + e.getMessage(), e);
      }
    }
  }

  /** The JSON that tells a client without a good token where to get one (RFC 7628). */
  public String challenge() {
    return JSONObjectUtils.toJSONString(
        Map.of("status", "invalid_token", "openid-configuration", discoveryUrl(), "scope", scope));
  }

  /**
   * The identity that a token proves. It may block to fetch keys.
   *
   * @throws IOException if the keys cannot be had
   */
  public String identify(String token) throws Denied, IOException {
    try {
      SignedJWT jwt = SignedJWT.parse(token);
      JWTClaimsSet claims = processor().process(jwt, null);
      if (!words(claims.getClaims().getOrDefault("scope", claims.getClaim("scp")))
          .containsAll(words(scope))) {
        throw new Denied("the token does not grant the scope \"" + scope + "\"");
      }
      if (claims.getClaim(userClaim) instanceof String identity && !identity.isEmpty()) {
        return identity;
      }
      throw new Denied("the token has no text in its " + userClaim + " claim");
    } catch (RateLimitReachedException e) {
      throw new Denied("the token's key is not among those that the issuer published just now");
    } catch (KeySourceException e) {
      throw new IOException("OAuth keys: " + e.getMessage(), e);
    } catch (ParseException e) {
      throw new Denied("the token is not a signed JWT");
    } catch (BadJOSEException | JOSEException e) {
      throw new Denied(String.valueOf(e.getMessage()));
    }
  }

  private DefaultJWTProcessor<SecurityContext> processor() throws IOException {
    var algorithms = new HashSet<JWSAlgorithm>(JWSAlgorithm.Family.RSA);
    algorithms.addAll(JWSAlgorithm.Family.EC);
    var processor = new DefaultJWTProcessor<SecurityContext>();
    processor.setJWSKeySelector(new JWSVerificationKeySelector<>(algorithms, keys()));
    processor.setJWSTypeVerifier(
        new DefaultJOSEObjectTypeVerifier<>(
            JOSEObjectType.JWT,
            new JOSEObjectType("at+jwt"),
            new JOSEObjectType("application/at+jwt"),
            null));
    processor.setJWTClaimsSetVerifier(
        new DefaultJWTClaimsVerifier<>(
            audience, new JWTClaimsSet.Builder().issuer(issuer).build(), Set.of("exp")));
    return processor;
  }

  private JWKSource<SecurityContext> keys() throws IOException {
    var known = keys;
    if (known == null) {
      try {
        var document =
            JSONObjectUtils.parse(WEB.retrieveResource(secureUrl(discoveryUrl())).getContent());
        if (!issuer.equals(document.get("issuer"))) {
          throw new IOException("it is for the issuer " + document.get("issuer"));
        }
        known = published(String.valueOf(document.get("jwks_uri")));
      } catch (IOException | ParseException | IllegalArgumentException e) {
        throw new IOException("OAuth discovery at " + discoveryUrl() + ": " + e.getMessage(), e);
      }
      keys = known;
    }
    return known;
  }

  private String discoveryUrl() {
    return issuer.replaceFirst("/$", "") + "/.well-known/openid-configuration";
  }

  /** Cached for five minutes, and fetched again early for an unknown key id. */
  private static JWKSource<SecurityContext> published(String uri) {
    return JWKSourceBuilder.<SecurityContext>create(secureUrl(uri), WEB)
        .refreshAheadCache(false)
        .retrying(true)
        .build();
  }

  private static URL secureUrl(String text) {
    try {
      URL url = URI.create(text).toURL();
      boolean loopback = List.of("localhost", "127.0.0.1", "[::1]").contains(url.getHost());
      if (url.getProtocol().equals("https") || (loopback && url.getProtocol().equals("http"))) {
        return url;
      }
    } catch (MalformedURLException | IllegalArgumentException e) {
      throw new IllegalArgumentException("\"" + text + "\" is not a URL", e);
    }
    throw new IllegalArgumentException("\"" + text + "\" must use https");
  }

  /** Issuers give scopes as one string or as a list. */
  private static List<?> words(@Nullable Object scopes) {
    return switch (scopes) {
      case String text -> Arrays.stream(text.split(" ")).filter(word -> !word.isEmpty()).toList();
      case List<?> list -> list;
      case null, default -> List.of();
    };
  }
}
