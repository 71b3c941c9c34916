package dev.pgweir.runtime.console;

import static dev.pgweir.runtime.console.Operations.refusal;

import dev.pgweir.runtime.console.Command.Result;
import dev.pgweir.runtime.wire.PgError;
import dev.pgweir.runtime.wire.PgException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongPredicate;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The console's grammar, and who may use which part of it: all but SHOW is denied by default. */
final class Commands {
  private static final Logger LOG = LoggerFactory.getLogger(Commands.class);
  private static final int FLAGS = Pattern.CASE_INSENSITIVE | Pattern.DOTALL;
  private static final Pattern SET =
      Pattern.compile("SET\\s++\"?(\\w++)\"?(?:\\s*+=|\\s++TO\\b)\\s*+(.++)", FLAGS);
  private static final Pattern WORDS =
      Pattern.compile("(\\w++)(?:\\s++(?:\"((?:[^\"]++|\"\")++)\"|([^\\s\"']++)))?", FLAGS);

  /** Drivers set these as they connect, and they mean nothing here. */
  private static final Set<String> DRIVER_SETTINGS =
      Set.of(
          "application_name",
          "client_encoding",
          "datestyle",
          "default_transaction_isolation",
          "extra_float_digits",
          "standard_conforming_strings",
          "timezone");

  private final Map<String, Command> tables;
  private final Operations operations;
  private final LongPredicate killConsoleClient;

  /** {@code tables} has what SHOW gives, by name in upper case. */
  Commands(Map<String, Command> tables, Operations operations, LongPredicate killConsoleClient) {
    this.tables = tables;
    this.operations = operations;
    this.killConsoleClient = killConsoleClient;
  }

  /** Understands one statement, which has no comment or semicolon, and runs nothing. */
  Command parse(String statement, String user, boolean admin) {
    Matcher set = SET.matcher(statement);
    Matcher words = WORDS.matcher(statement);
    if (statement.isEmpty()) {
      return Command.EMPTY;
    } else if (set.matches()) {
      String key = set.group(1).toLowerCase(Locale.ROOT);
      // The value is not logged, as it may be a password.
      return DRIVER_SETTINGS.contains(key)
          ? nothing("SET")
          : guarded(
              "SET " + key, user, admin, () -> withNotes("SET", operations.set(key, set.group(2))));
    } else if (!words.matches()) {
      throw invalid(statement);
    }
    String verb = words.group(1).toUpperCase(Locale.ROOT);
    String argument =
        words.group(2) != null ? words.group(2).replace("\"\"", "\"") : words.group(3);
    return switch (verb) {
      case "SHOW" -> show(statement, argument == null ? "" : argument.toUpperCase(Locale.ROOT));
      // Drivers that are not in autocommit mode send these.
      case "BEGIN", "COMMIT", "ROLLBACK" -> nothing(verb);
      default ->
          guarded(
              argument == null ? verb : verb + " '" + argument + "'",
              user,
              admin,
              action(statement, verb, argument));
    };
  }

  private Command show(String statement, String name) {
    if (name.equals("HELP")) {
      PgError usage =
          PgError.notice("Console usage")
              .withDetail(
                  """
                  SHOW %s
                  PAUSE [db], RESUME [db], SUSPEND
                  DISABLE db, ENABLE db
                  RECONNECT [db], WAIT_CLOSE [db]
                  KILL [db], KILL_CLIENT id
                  RELOAD, SET key = value
                  SHUTDOWN [WAIT_FOR_SERVERS | WAIT_FOR_CLIENTS]\
                  """
                      .formatted(String.join(" | ", tables.keySet())));
      return new Command(List.of(), () -> Result.of("SHOW").withNotices(List.of(usage)));
    }
    Command table = tables.get(name);
    if (table != null) {
      return table;
    }
    String parameter = name.toLowerCase(Locale.ROOT);
    String value = Console.PARAMETERS.get(parameter);
    if (value != null) {
      return Table.of(() -> List.of(value)).text(parameter, same -> same).command();
    }
    throw invalid(statement);
  }

  private Supplier<Result> action(String statement, String verb, @Nullable String argument) {
    Result done = Result.of(verb);
    return switch (verb) {
      case "PAUSE" -> () -> done.after(operations.pause(argument));
      case "RESUME" -> () -> done.after(operations.resume(argument));
      case "RECONNECT" -> () -> done.after(operations.reconnect(argument));
      case "WAIT_CLOSE" -> () -> done.after(operations.waitClose(argument));
      case "KILL" -> () -> done.after(operations.kill(argument));
      case "KILL_CLIENT" -> () -> killClient(argument);
      case "ENABLE", "DISABLE" ->
          () -> {
            operations.setEnabled(argument, verb.equals("ENABLE"));
            return done;
          };
      case "SHUTDOWN" -> {
        Shutdown how = shutdown(statement, argument);
        yield () -> {
          operations.shutdown(how);
          // As with PgBouncer, the end of the connection is the only answer to a plain SHUTDOWN.
          return how == Shutdown.NOW ? done.after(new CompletableFuture<>()) : done;
        };
      }
      case String _ when verb.equals("SUSPEND") && argument == null ->
          () -> done.after(operations.pause(null));
      case String _ when verb.equals("RELOAD") && argument == null ->
          () -> withNotes(verb, operations.reload());
      default -> throw invalid(statement);
    };
  }

  private static Shutdown shutdown(String statement, @Nullable String argument) {
    return switch (argument == null ? "" : argument.toUpperCase(Locale.ROOT)) {
      case "" -> Shutdown.NOW;
      case "WAIT_FOR_CLIENTS" -> Shutdown.WAIT_FOR_CLIENTS;
      case "WAIT_FOR_SERVERS" -> Shutdown.WAIT_FOR_SERVERS;
      default -> throw invalid(statement);
    };
  }

  private Result killClient(@Nullable String argument) {
    if (argument == null || !argument.matches("\\d{1,18}")) {
      throw refusal("invalid client pointer supplied");
    }
    long id = Long.parseLong(argument);
    if (!killConsoleClient.test(id) && !operations.killClient(id)) {
      throw refusal("client not found");
    }
    return Result.of("KILL_CLIENT");
  }

  private static Command guarded(String what, String user, boolean admin, Supplier<Result> action) {
    if (!admin) {
      throw refusal("admin access needed");
    }
    return new Command(
        List.of(),
        () -> {
          LOG.info("{} command issued by {}", what, user);
          return action.get();
        });
  }

  private static Command nothing(String tag) {
    return new Command(List.of(), () -> Result.of(tag));
  }

  private static Result withNotes(String tag, List<String> notes) {
    return Result.of(tag).withNotices(notes.stream().map(PgError::notice).toList());
  }

  private static PgException invalid(String statement) {
    return refusal("invalid command '" + statement + "', use SHOW HELP;");
  }
}
