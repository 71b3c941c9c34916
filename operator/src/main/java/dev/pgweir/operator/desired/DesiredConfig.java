package dev.pgweir.operator.desired;

import dev.pgweir.api.AuthSpec;
import dev.pgweir.api.ClientTlsSpec;
import dev.pgweir.api.ConnectionPoolerSpec;
import dev.pgweir.api.DatabaseSpec;
import dev.pgweir.api.PostgresSpec;
import dev.pgweir.api.control.Auth;
import dev.pgweir.api.control.ClientTls;
import dev.pgweir.api.control.ControlTls;
import dev.pgweir.api.control.Database;
import dev.pgweir.api.control.Fleet;
import dev.pgweir.api.control.Listening;
import dev.pgweir.api.control.Monitor;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.control.PoolerConfig;
import dev.pgweir.api.control.ServerTls;
import dev.pgweir.api.control.Share;
import dev.pgweir.api.settings.Routing;
import dev.pgweir.api.settings.Settings;
import dev.pgweir.operator.pki.Certificates;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The configuration that all pods of a resource share: its spec, with the Secrets' content. */
public final class DesiredConfig {
  private static final String CERTIFICATE = "tls.crt";
  private static final String KEY = "tls.key";
  private static final String CA = "ca.crt";

  private final ConnectionPoolerSpec spec;
  private final UserSecrets secrets;
  private final Certificates certificates;

  private DesiredConfig(ConnectionPoolerSpec spec, UserSecrets secrets, Certificates certificates) {
    this.spec = spec;
    this.secrets = secrets;
    this.certificates = certificates;
  }

  /**
   * The configuration at revision 0, with the fleet that a pod boots with.
   *
   * @throws Problem if a Secret is missing or malformed
   */
  public static PoolerConfig of(
      ConnectionPoolerSpec spec, UserSecrets secrets, Certificates certificates) {
    return new DesiredConfig(spec, secrets, certificates).build();
  }

  /** An earlier configuration, with the parts that must move on even while the spec is wrong. */
  public static PoolerConfig kept(PoolerConfig config, int replicas, Certificates certificates) {
    return Settings.with(
        Settings.with(config, "listening.controlTls", controlTls(certificates)),
        "fleet",
        bootFleet(replicas));
  }

  private static Fleet bootFleet(int replicas) {
    return new Fleet(0, List.of(), Share.withheld(Math.max(1, replicas)));
  }

  private PoolerConfig build() {
    return new PoolerConfig(
        0,
        /* managed= */ true,
        spec.paused(),
        spec.poolMode(),
        spec.limits(),
        spec.timeouts(),
        spec.pooling(),
        spec.network(),
        spec.logging(),
        listening(),
        auth(),
        clientTls(),
        serverTls(),
        monitor(),
        databases(),
        spec.users(),
        bootFleet(spec.replicas()));
  }

  private Listening listening() {
    Map<String, Object> values =
        Map.of(
            "listenAddr",
            List.of("*"),
            "listenPort",
            PodContract.CLIENT_PORT,
            "unixSocketDir",
            "",
            "eventLoops",
            spec.pods().eventLoops(),
            "httpPort",
            PodContract.HTTP_PORT,
            "controlPort",
            PodContract.CONTROL_PORT,
            "controlTls",
            controlTls(certificates));
    Listening listening = Settings.defaults(Listening.class);
    for (Map.Entry<String, Object> value : values.entrySet()) {
      listening = Settings.with(listening, value.getKey(), value.getValue());
    }
    return listening;
  }

  private static ControlTls controlTls(Certificates certificates) {
    return new ControlTls(
        certificates.ca().certificatePem(),
        certificates.pod().certificatePem(),
        certificates.pod().keyPem());
  }

  private Auth auth() {
    AuthSpec auth = spec.auth();
    AuthSpec.LdapSpec ldap = auth.ldap();
    return new Auth(
        auth.settings(),
        auth.oauth().settings(),
        secrets.users(auth.userSecrets()),
        /* userFile= */ false,
        auth.hba(),
        Map.of(),
        auth.ident(),
        ldap == null
            ? ""
            : ldap.settings().toOptions(secrets.line(ldap.bindPasswordSecret(), "password")),
        ldap == null ? "" : secrets.text(ldap.caSecret(), CA),
        secrets.text(auth.oauth().jwksSecret(), "jwks.json"),
        secrets.base64(auth.keytabSecret(), "keytab"));
  }

  private ClientTls clientTls() {
    ClientTlsSpec tls = spec.tls();
    String own = tls.certificateSecret();
    return new ClientTls(
        tls.settings(),
        own.isEmpty() ? certificates.service().certificatePem() : secrets.text(own, CERTIFICATE),
        own.isEmpty() ? certificates.service().keyPem() : secrets.text(own, KEY),
        secrets.text(tls.caSecret(), CA));
  }

  private ServerTls serverTls() {
    PostgresSpec.ServerTlsSpec tls = spec.postgres().tls();
    return new ServerTls(
        tls.settings(),
        secrets.text(tls.certificateSecret(), CERTIFICATE),
        secrets.text(tls.certificateSecret(), KEY),
        secrets.text(tls.caSecret(), CA));
  }

  private @Nullable Monitor monitor() {
    PostgresSpec.MonitorSpec monitor = spec.postgres().monitor();
    if (monitor == null) {
      return null;
    }
    UserSecrets.Login login = secrets.login(monitor.secret());
    return new Monitor(login.user(), login.password(), monitor.database());
  }

  private Map<String, Database> databases() {
    var databases = new TreeMap<String, Database>();
    if (!spec.onlyListedDatabases()) {
      databases.put(PoolerConfig.FALLBACK, database(Settings.defaults(DatabaseSpec.class)));
    }
    spec.databases().forEach((name, entry) -> databases.put(name, database(entry)));
    return databases;
  }

  private Database database(DatabaseSpec entry) {
    Routing routing = spec.postgres().routing();
    routing = overridden(routing, "target", entry.target());
    routing = overridden(routing, "loadBalanceHosts", entry.loadBalanceHosts());
    routing = overridden(routing, "maxLag", entry.maxLag());
    UserSecrets.Login forced =
        entry.userSecret().isEmpty()
            ? new UserSecrets.Login(entry.user(), "")
            : secrets.login(entry.userSecret());
    return new Database(
        entry.hosts().isEmpty() ? spec.postgres().hosts() : entry.hosts(),
        routing,
        entry.dbname(),
        forced.user(),
        forced.password(),
        entry.authUser(),
        entry.authQuery(),
        entry.authDbname(),
        entry.overrides());
  }

  private static Routing overridden(Routing routing, String setting, @Nullable Object value) {
    return value == null ? routing : Settings.with(routing, setting, value);
  }
}
