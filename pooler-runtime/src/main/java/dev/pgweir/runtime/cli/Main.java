package dev.pgweir.runtime.cli;

import dev.pgweir.runtime.Pooler;
import dev.pgweir.runtime.console.Version;
import dev.pgweir.runtime.hosts.Topology;
import dev.pgweir.runtime.ini.IniConfig;
import dev.pgweir.runtime.log.Log;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.Spec;

/** The command line. Exit status 1 is a bad configuration or a failed start, and 2 is bad usage. */
@Command(
    name = "pgweir",
    description = "A PostgreSQL connection pooler that reads PgBouncer's configuration.",
    customSynopsis = {
      "pgweir [OPTION]... FILE.ini",
      "       pgweir check FILE.ini",
      "       pgweir import [--name=NAME] [--host=HOST] FILE.ini"
    },
    commandListHeading = "%nCommands:%n",
    sortOptions = false)
public final class Main implements Callable<Integer> {
  @Spec @Nullable CommandSpec spec;

  @Parameters(arity = "0..1", paramLabel = "FILE.ini", description = "The configuration.")
  @Nullable Path file;

  @Option(
      names = {"-d", "--daemon"},
      description = "Run in the background. Needs a pidfile.")
  boolean daemon;

  @Option(
      names = {"-q", "--quiet"},
      description = "Do not log to standard error.")
  boolean quiet;

  @Option(
      names = {"-u", "--user"},
      paramLabel = "USER",
      description = "Become this Unix user.")
  String user = "";

  @Option(
      names = {"-v", "--verbose"},
      description = "Log more. Can be repeated.")
  boolean[] verbose = {};

  @Option(
      names = {"-R", "--reboot"},
      hidden = true)
  boolean reboot;

  @Option(
      names = {"-V", "--version"},
      versionHelp = true,
      description = "Print the version.")
  boolean version;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Print this help.")
  boolean help;

  public static void main(String[] arguments) {
    Topology.disableJvmNameCache();
    int status = commandLine().execute(arguments);
    Log.flush();
    System.exit(status);
  }

  static CommandLine commandLine() {
    var commandLine = new CommandLine(new Main()).setExpandAtFiles(false);
    commandLine.getCommandSpec().version(Version.TEXT);
    return commandLine.setExecutionExceptionHandler((failure, command, _) -> {
      if (!(failure instanceof IllegalArgumentException
          || failure instanceof IllegalStateException
          || failure instanceof UncheckedIOException)) {
        throw failure;
      }
      command.getErr().println("pgweir: " + failure.getMessage());
      return 1;
    });
  }

  @Override
  public Integer call() throws Exception {
    if (reboot) {
      throw new ParameterException(
          command(),
          "-R is not supported: with so_reuseport = 1, start the new process and then send the old one SIGTERM");
    }
    if (file == null) {
      throw new ParameterException(command(), "A configuration file is needed");
    }
    var service = new Service(file, user, quiet, verbose.length);
    return daemon ? service.startInBackground() : service.run();
  }

  @Command(description = "Check a configuration, and the files that it names, without starting.")
  void check(@Parameters(paramLabel = "FILE.ini") Path file) {
    IniConfig ini = checked(file);
    ini.notes().forEach(command().getErr()::println);
    command()
        .getOut()
        .printf(
            "%s is valid: %d databases, %d users with passwords%n",
            file, ini.config().databases().size(), ini.config().auth().users().size());
  }

  @Command(
      name = "import",
      description =
          "Print the equivalent ConnectionPooler and Secrets. What differs goes to standard error.")
  void importIni(
      @Option(
              names = "--name",
              paramLabel = "NAME",
              defaultValue = "pgweir",
              description = "The name of the resource and its Service. Default: pgweir.")
          String name,
      @Option(
              names = "--host",
              paramLabel = "HOST",
              defaultValue = "",
              description = "The host to use in place of localhost and Unix sockets.")
          String host,
      @Parameters(paramLabel = "FILE.ini") Path file) {
    var manifest = new Manifest(checked(file), name, host);
    command().getOut().print(manifest.yaml());
    command().getOut().flush();
    manifest.notes().forEach(command().getErr()::println);
  }

  private static IniConfig checked(Path file) {
    IniConfig ini = IniConfig.read(file);
    Pooler.check(ini.config());
    return ini;
  }

  private CommandLine command() {
    return Objects.requireNonNull(spec).commandLine();
  }
}
