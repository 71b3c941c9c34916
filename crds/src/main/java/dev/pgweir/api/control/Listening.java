package dev.pgweir.api.control;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import dev.pgweir.api.settings.Ini;
import dev.pgweir.api.settings.Restart;
import io.fabric8.generator.annotation.Default;
import io.fabric8.generator.annotation.Max;
import io.fabric8.generator.annotation.Min;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What belongs to the process: its sockets, threads and files. */
public record Listening(
    @JsonPropertyDescription(
            "Addresses on which to accept clients over TCP. \"*\" is all of them, and with none "
                + "only the Unix socket is open.")
        @Restart
        List<String> listenAddr,
    @JsonPropertyDescription(
            "The TCP port, which is also part of the Unix socket's name. 0 picks a free one.")
        @Default("6432")
        @Min(0)
        @Max(65535)
        @Restart
        int listenPort,
    @JsonPropertyDescription("Connections that the system may queue before they are accepted.")
        @Default("4096")
        @Min(1)
        @Max(Integer.MAX_VALUE)
        @Restart
        int listenBacklog,
    @JsonPropertyDescription(
            "The directory of the Unix socket. A leading \"@\" means the abstract namespace, and "
                + "empty means no socket.")
        @Default("/tmp")
        @Restart
        String unixSocketDir,
    @JsonPropertyDescription("The permissions of the Unix socket, in octal.")
        @Default("0777")
        @Restart
        String unixSocketMode,
    @JsonPropertyDescription("The group of the Unix socket. Empty keeps the process's own.")
        @Restart
        String unixSocketGroup,
    @JsonPropertyDescription(
            "Let several processes listen on the same port. One pgweir already uses every core.")
        @Default("false")
        @Restart
        boolean soReuseport,
    @JsonPropertyDescription("Threads that carry traffic. 0 is one for each available core.")
        @Default("0")
        @Min(0)
        @Max(256)
        @Restart
        int eventLoops,
    @JsonPropertyDescription(
            "The port, on each listen address, of /metrics, /livez and /readyz, which need no "
                + "login. 0 is off.")
        @Default("0")
        @Min(0)
        @Max(65535)
        @Restart
        int httpPort,
    @JsonPropertyDescription(
            "The port that takes the operator's configuration, over mutual TLS. 0 is off.")
        @Default("0")
        @Min(0)
        @Max(65535)
        @Restart
        @Ini(Ini.NONE)
        int controlPort,
    @JsonPropertyDescription("The control port's certificates, which may change while it runs.")
        @Ini(Ini.NONE)
        @Nullable ControlTls controlTls,
    @JsonPropertyDescription("A file that holds the process id while pgweir runs.") @Restart
        String pidfile,
    @JsonPropertyDescription(
            "A file to append the log to, besides standard error. It is opened again at each "
                + "reload.")
        String logfile,
    @JsonPropertyDescription("Send the log to the system's syslog too.") @Default("false")
        boolean syslog,
    @JsonPropertyDescription("The program name in syslog.") @Default("pgbouncer")
        String syslogIdent,
    @JsonPropertyDescription(
            "The syslog facility: auth, authpriv, daemon, user, or local0 to local7.")
        @Default("daemon")
        String syslogFacility,
    @JsonPropertyDescription("The Unix user to become after starting as root.") @Restart
        String user) {}
