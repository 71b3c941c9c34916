package dev.pgweir.operator.desired;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.api.AuthSpec;
import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.api.ConnectionPoolerSpec;
import dev.pgweir.api.settings.UserList;
import io.fabric8.kubernetes.api.model.Secret;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;

/** The Secrets that their owners have labelled for poolers to use, in one namespace. */
public final class UserSecrets {
  private static final String USER_LIST = "userlist.txt";

  private final Function<String, Optional<Secret>> lookup;

  /** A login, whose password may be a hash. */
  record Login(String user, String password) {
    @Override
    public String toString() {
      return user;
    }
  }

  public UserSecrets(Function<String, Optional<Secret>> lookup) {
    this.lookup = lookup;
  }

  /** The name of each Secret that a spec refers to. */
  public static Set<String> namedBy(ConnectionPoolerSpec spec) {
    AuthSpec auth = spec.auth();
    var names = new HashSet<>(auth.userSecrets());
    Collections.addAll(
        names,
        auth.keytabSecret(),
        auth.oauth().jwksSecret(),
        spec.tls().certificateSecret(),
        spec.tls().caSecret(),
        spec.postgres().tls().certificateSecret(),
        spec.postgres().tls().caSecret());
    if (auth.ldap() != null) {
      Collections.addAll(names, auth.ldap().bindPasswordSecret(), auth.ldap().caSecret());
    }
    if (spec.postgres().monitor() != null) {
      names.add(spec.postgres().monitor().secret());
    }
    spec.databases().values().forEach(database -> names.add(database.userSecret()));
    names.remove("");
    return names;
  }

  /** Every user in these Secrets, with the password. */
  Map<String, String> users(List<String> secrets) {
    var passwords = new TreeMap<String, String>();
    var sources = new HashMap<String, String>();
    for (String secret : secrets) {
      usersOf(secret)
          .forEach((user, password) -> {
            if (!password.equals(passwords.computeIfAbsent(user, _ -> password))) {
              throw new Problem(
                  "SecretInvalid",
                  "Secrets %s and %s give user %s different passwords. Keep one of them."
                      .formatted(sources.get(user), secret, user));
            }
            sources.put(user, secret);
          });
    }
    return passwords;
  }

  private Map<String, String> usersOf(String secret) {
    Map<String, String> data = data(secret);
    if (data.containsKey(USER_LIST)) {
      try {
        return UserList.parse(text(secret, USER_LIST));
      } catch (IllegalArgumentException e) {
        throw invalid(secret, "has a bad " + USER_LIST + ": " + e.getMessage());
      }
    }
    if (!data.containsKey("username")) {
      throw invalid(secret, "needs username and password keys, or a " + USER_LIST + " key");
    }
    Login login = login(secret);
    return Map.of(login.user(), login.password());
  }

  Login login(String secret) {
    String user = line(secret, "username");
    if (user.isEmpty()) {
      throw invalid(secret, "has an empty username");
    }
    return new Login(user, line(secret, "password"));
  }

  /** One key's value without the line end that {@code echo} or an editor leaves behind. */
  String line(String secret, String key) {
    return text(secret, key).replaceFirst("\\r?\\n\\z", "");
  }

  /** One key's value, or "" if no Secret is named. */
  String text(String secret, String key) {
    try {
      byte[] bytes = Base64.getDecoder().decode(base64(secret, key));
      return UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
    } catch (CharacterCodingException e) {
      throw invalid(secret, "has a key " + key + " that is not UTF-8 text");
    }
  }

  /** One key's value in Base64, or "" if no Secret is named. */
  String base64(String secret, String key) {
    String value = secret.isEmpty() ? "" : data(secret).get(key);
    if (value == null) {
      throw invalid(secret, "needs a key named " + key);
    }
    return value;
  }

  private Map<String, String> data(String name) {
    // The two cases read alike, so a condition does not reveal which other Secrets exist.
    return lookup
        .apply(name)
        .map(Secret::getData)
        .orElseThrow(() ->
            new Problem(
                "SecretMissing",
                ("Secret %1$s does not exist in this namespace, or lacks its label. Create it"
                        + " and run: kubectl label secret %1$s %2$s=true")
                    .formatted(name, ConnectionPooler.SECRET_LABEL)));
  }

  private static Problem invalid(String secret, String fault) {
    return new Problem("SecretInvalid", "Secret " + secret + " " + fault + ".");
  }
}
