package dev.pgweir.runtime.auth;

import dev.pgweir.runtime.auth.Line.Token;
import dev.pgweir.runtime.net.Cidr;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.jspecify.annotations.Nullable;

/**
 * Reads pg_hba.conf rules. Anything that it cannot honour throws IllegalArgumentException with the
 * line, because skipping a rule could let in someone whom that rule keeps out.
 */
public final class Hba {
  public static final String SOURCE = "hba";
  private static final int MAX_NESTING = 10;

  /**
   * What rules match on.
   *
   * @param address null on a Unix socket
   * @param replication whether the client asks for physical replication
   */
  public record Client(
      @Nullable InetAddress address,
      boolean tls,
      boolean replication,
      String database,
      String user) {}

  public record Rule(int line, Predicate<Client> matches, Method method, Options options) {}

  private final UnaryOperator<String> files;

  private Hba(UnaryOperator<String> files) {
    this.files = files;
  }

  /** The rules in order. {@code files} holds the content of each {@code @file}. */
  public static List<Rule> parse(String text, Map<String, String> files) {
    return new Hba(
            name -> {
              String content = files.get(name);
              if (content == null) {
                throw new IllegalArgumentException("there is no file for @" + name);
              }
              return content;
            })
        .rules(text);
  }

  /** Each file that the rules name as {@code @file}, at any depth, with what {@code read} gave. */
  public static Map<String, String> referencedFiles(String text, UnaryOperator<String> read) {
    var found = new HashMap<String, String>();
    new Hba(name -> found.computeIfAbsent(name, read)).rules(text);
    return Map.copyOf(found);
  }

  private List<Rule> rules(String text) {
    var rules = new ArrayList<Rule>();
    for (Line line : Line.split(SOURCE, text)) {
      line.within(SOURCE, () -> rules.add(rule(line)));
    }
    return rules;
  }

  private Rule rule(Line line) {
    Token type = line.single(0, "connection type");
    Predicate<Client> matches =
        connection(type)
            .and(anyOf(expand(line.list(1, "database"), 0).stream().map(Hba::database).toList()))
            .and(anyOf(expand(line.list(2, "user"), 0).stream().map(Hba::user).toList()));
    int next = 3;
    boolean local = type.keyword().equals("local");
    if (!local) {
      Token address = line.single(next++, "address");
      if (!address.keyword().equals("all")) {
        Cidr range =
            address.text().contains("/")
                ? Cidr.parse(address.text())
                : masked(address.text(), line.single(next++, "mask").text());
        matches = matches.and(client -> client.address != null && range.contains(client.address));
      }
    }
    Method method = Method.inRule(line.single(next++, "method").text());
    var options = Options.of(method, line.from(next));
    boolean certified = method == Method.CERT || !options.get("clientcert").isEmpty();
    if (local ? certified || method == Method.GSS : method == Method.PEER) {
      throw new IllegalArgumentException(
          "%s cannot be used on %s connections"
              .formatted(certified && local ? "a certificate" : method, type.keyword()));
    }
    return new Rule(line.number(), matches, method, options);
  }

  private static Cidr masked(String address, String mask) {
    try {
      return Cidr.parse(address, mask);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          ("the address \"%s\" must be all, a CIDR range, or an IP address and its mask; host"
                  + " names, samehost and samenet are not supported")
              .formatted(address),
          e);
    }
  }

  private static Predicate<Client> connection(Token type) {
    return switch (type.keyword()) {
      case "local" -> client -> client.address == null;
      case "host", "hostnogssenc" -> client -> client.address != null;
      case "hostssl" -> client -> client.address != null && client.tls;
      case "hostnossl" -> client -> client.address != null && !client.tls;
      default ->
          throw new IllegalArgumentException(
              "the connection type \"%s\" is not supported; there are local, host, hostssl and"
                      .formatted(type.text())
                  + " hostnossl");
    };
  }

  private static Predicate<Client> database(Token token) {
    if (token.keyword().equals("replication")) {
      return Client::replication;
    }
    Predicate<Client> named =
        switch (token.keyword()) {
          case "sameuser" -> client -> client.database.equals(client.user);
          case "samerole", "samegroup" -> throw needsRoles(token);
          default -> {
            Predicate<String> name = name(token);
            yield client -> name.test(client.database);
          }
        };
    return named.and(client -> !client.replication);
  }

  private static Predicate<Client> user(Token token) {
    Predicate<String> name = userName(token);
    return client -> name.test(client.user);
  }

  /** A user name, {@code all} or a /regular expression. */
  static Predicate<String> userName(Token token) {
    if (token.keyword().startsWith("+")) {
      throw needsRoles(token);
    }
    return name(token);
  }

  private static Predicate<String> name(Token token) {
    if (token.keyword().equals("all")) {
      return _ -> true;
    }
    return token.text().startsWith("/") ? pattern(token).asPredicate() : token.text()::equals;
  }

  static Pattern pattern(Token token) {
    String expression = token.text().substring(1);
    if (expression.contains("[:")) {
      // Java would read it as a plain set of characters.
      throw new IllegalArgumentException(
          "POSIX classes are not supported in \"" + expression + "\"; write \\p{Alpha} or [a-z]");
    }
    // As in PostgreSQL, $ matches only at the very end, and not before a last line feed.
    var strict = new StringBuilder();
    boolean inSet = false;
    for (int i = 0; i < expression.length(); i++) {
      char c = expression.charAt(i);
      inSet = c == '[' || (inSet && c != ']');
      if (c == '\\' && i + 1 < expression.length()) {
        strict.append(c).append(expression.charAt(++i));
      } else {
        strict.append(c == '$' && !inSet ? "\\z" : c);
      }
    }
    try {
      return Pattern.compile(strict.toString(), Pattern.DOTALL);
    } catch (PatternSyntaxException e) {
      throw new IllegalArgumentException(
          "invalid regular expression \"" + expression + "\": " + e.getDescription(), e);
    }
  }

  private static IllegalArgumentException needsRoles(Token token) {
    return new IllegalArgumentException(
        "\"" + token.text() + "\" is not supported, as the pooler does not know role memberships");
  }

  private List<Token> expand(List<Token> tokens, int depth) {
    var expanded = new ArrayList<Token>();
    for (Token token : tokens) {
      if (!token.keyword().startsWith("@")) {
        expanded.add(token);
      } else if (depth == MAX_NESTING) {
        throw new IllegalArgumentException(token.text() + " includes itself, or nests too deeply");
      } else {
        for (Line line : Line.split(token.text(), files.apply(token.text().substring(1)))) {
          expanded.addAll(expand(line.from(0), depth + 1));
        }
      }
    }
    return expanded;
  }

  private static Predicate<Client> anyOf(List<Predicate<Client>> choices) {
    return client -> choices.stream().anyMatch(choice -> choice.test(client));
  }
}
