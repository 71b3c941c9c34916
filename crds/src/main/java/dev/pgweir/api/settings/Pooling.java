package dev.pgweir.api.settings;

import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import io.fabric8.generator.annotation.Default;
import java.util.List;

/** How servers are handed out and taken back. */
public record Pooling(
    @JsonPropertyDescription(
            "SQL run on a server after a session-mode client leaves it. Empty runs nothing, so "
                + "that the next client sees what the last one left.")
        @Default("DISCARD ALL")
        String serverResetQuery,
    @JsonPropertyDescription(
            "Run the reset query after every transaction in transaction and statement mode too. "
                + "It costs a round trip, and is not needed for safety.")
        @Default("false")
        boolean serverResetQueryAlways,
    @JsonPropertyDescription(
            "SQL that checks a server that has been idle for the check delay. \"<empty>\" sends an "
                + "empty query, and an empty value turns the check off.")
        @Default("<empty>")
        String serverCheckQuery,
    @JsonPropertyDescription(
            "Hand out the server that has been idle longest, instead of the most recently used "
                + "one.")
        @Default("false")
        boolean serverRoundRobin,
    @JsonPropertyDescription(
            "In session mode, close a retired server, and its client, at the end of the "
                + "transaction instead of the session.")
        @Default("false")
        boolean serverFastClose,
    @JsonPropertyDescription(
            "Send the plain reads of several waiting clients to one server in one write.")
        @Default("true")
        boolean batchReads,
    @JsonPropertyDescription(
            "Append the client's address and port to the application_name that it connects with.")
        @Default("false")
        boolean applicationNameAddHost,
    @JsonPropertyDescription("Startup parameters to drop. All others are passed on to PostgreSQL.")
        List<String> ignoreStartupParameters,
    @JsonPropertyDescription(
            "Disconnect clients that use the simple query protocol, which allows several "
                + "statements in one text.")
        @Default("false")
        boolean disablePqexec,
    @JsonPropertyDescription("A notice that every client gets after logging in. Empty sends none.")
        String loginNotifyMessage) {}
