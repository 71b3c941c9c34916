package dev.pgweir.runtime.auth;

import static java.util.Objects.requireNonNull;

import com.unboundid.ldap.sdk.Filter;
import com.unboundid.ldap.sdk.LDAPConnection;
import com.unboundid.ldap.sdk.LDAPConnectionOptions;
import com.unboundid.ldap.sdk.LDAPException;
import com.unboundid.ldap.sdk.LDAPURL;
import com.unboundid.ldap.sdk.ResultCode;
import com.unboundid.ldap.sdk.SearchScope;
import com.unboundid.ldap.sdk.SimpleBindRequest;
import com.unboundid.ldap.sdk.extensions.StartTLSExtendedRequest;
import com.unboundid.util.ssl.HostNameSSLSocketVerifier;
import dev.pgweir.runtime.auth.Credential.Password;
import dev.pgweir.runtime.tls.Pem;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.regex.Pattern;
import javax.net.SocketFactory;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** Checks a password by binding to a directory, with PostgreSQL's options. */
public final class Ldap {
  private static final int TIMEOUT_MILLIS = 10_000;
  private static final String PLACEHOLDER = "$username";
  private static final Pattern SPECIAL_IN_DN = Pattern.compile("[,+\"\\\\<>;=]|^[# ]| $");

  private final Options options;
  private final List<String> hosts;
  private final int port;
  private final boolean ldaps;
  private final SearchScope scope;
  private final String filter;
  private final @Nullable SSLSocketFactory tls;

  /**
   * Checks the options, and throws IllegalArgumentException if they cannot work.
   *
   * @param ca the PEM certificates that vouch for the servers, or "" for the JDK's roots
   */
  public Ldap(Options given, String ca) {
    LDAPURL url = url(given.get("ldapurl"));
    options = url == null ? given : merge(given, url);
    scope = url == null ? SearchScope.SUB : url.getScope();
    require(!options.get("ldapserver").isBlank(), "ldap needs ldapserver, or a host in ldapurl");
    hosts = List.of(options.get("ldapserver").strip().split("\\s+"));
    ldaps = options.choice("ldapscheme", "ldap", "ldaps").equals("ldaps");
    String number = options.get("ldapport", ldaps ? "636" : "389");
    port = number.matches("\\d{1,5}") ? Integer.parseInt(number) : 0;
    require(port > 0 && port <= 0xffff, "ldapport must be a port number");
    boolean startTls = options.choice("ldaptls", "0", "1").equals("1");
    require(!(ldaps && startTls), "ldaps and ldaptls=1 cannot be used together");
    tls = ldaps || startTls ? Pem.socketsTrusting("the LDAP CA", ca) : null;

    boolean simple = !(options.get("ldapprefix") + options.get("ldapsuffix")).isEmpty();
    require(
        simple != searches(),
        "ldap needs either ldapprefix and ldapsuffix, or a base DN to search under");
    require(
        options.get("ldapbinddn").isEmpty() == options.get("ldapbindpasswd").isEmpty(),
        "ldapbinddn and ldapbindpasswd go together");
    require(
        given.get("ldapsearchattribute").isEmpty() || given.get("ldapsearchfilter").isEmpty(),
        "ldapsearchattribute and ldapsearchfilter cannot be used together");
    filter =
        options.get(
            "ldapsearchfilter", options.get("ldapsearchattribute", "uid") + "=" + PLACEHOLDER);
    require(filter.contains(PLACEHOLDER), "the LDAP search filter must hold " + PLACEHOLDER);
    try {
      Filter.create(filter);
    } catch (LDAPException e) {
      throw new IllegalArgumentException("invalid LDAP search filter: " + e.getMessage(), e);
    }
  }

  private static @Nullable LDAPURL url(String text) {
    try {
      return text.isEmpty() ? null : new LDAPURL(text);
    } catch (LDAPException e) {
      throw new IllegalArgumentException("invalid ldapurl: " + e.getMessage(), e);
    }
  }

  private static Options merge(Options given, LDAPURL url) {
    var values = new HashMap<>(given.values());
    values.putIfAbsent("ldapscheme", url.getScheme());
    values.putIfAbsent("ldapport", String.valueOf(url.getPort()));
    if (url.hostProvided()) {
      values.putIfAbsent("ldapserver", url.getHost());
    }
    if (url.baseDNProvided()) {
      values.putIfAbsent("ldapbasedn", url.getBaseDN().toString());
    }
    if (url.attributesProvided()) {
      values.putIfAbsent("ldapsearchattribute", url.getAttributes()[0]);
    }
    if (url.filterProvided()) {
      values.putIfAbsent("ldapsearchfilter", url.getFilter().toString());
    }
    return new Options(values);
  }

  private static void require(boolean holds, String complaint) {
    if (!holds) {
      throw new IllegalArgumentException(complaint);
    }
  }

  private boolean searches() {
    return !options.get("ldapbasedn").isEmpty();
  }

  /**
   * Blocks until the directory has answered. The password must not be empty, as that would be an
   * anonymous bind.
   *
   * @throws IOException if the directory cannot be asked
   */
  public void check(String user, Password password) throws Denied, IOException {
    try (LDAPConnection connection = connect()) {
      String dn = searches() ? find(connection, user) : compose(user);
      try {
        connection.bind(new SimpleBindRequest(dn, password.bytes()));
      } catch (LDAPException e) {
        if (e.getResultCode().isClientSideResultCode()) {
          throw e;
        }
        throw new Denied("LDAP bind as \"" + dn + "\": " + e.getResultCode().getName());
      }
    } catch (LDAPException e) {
      throw new IOException("LDAP: " + e.getMessage(), e);
    }
  }

  private String compose(String user) throws Denied {
    if (SPECIAL_IN_DN.matcher(user).find()) {
      throw new Denied("the user name holds a character that would change the DN");
    }
    return options.get("ldapprefix") + user + options.get("ldapsuffix");
  }

  private String find(LDAPConnection connection, String user) throws LDAPException, Denied {
    if (!options.get("ldapbinddn").isEmpty()) {
      connection.bind(options.get("ldapbinddn"), options.get("ldapbindpasswd"));
    }
    String query = filter.replace(PLACEHOLDER, Filter.encodeValue(user));
    var entries =
        requireNonNull(
            connection.search(options.get("ldapbasedn"), scope, query, "1.1").getSearchEntries());
    if (entries.size() != 1) {
      throw new Denied("the LDAP search found " + entries.size() + " entries");
    }
    return entries.getFirst().getDN();
  }

  private LDAPConnection connect() throws LDAPException {
    var settings = new LDAPConnectionOptions();
    settings.setUseSynchronousMode(true);
    settings.setConnectTimeoutMillis(TIMEOUT_MILLIS);
    settings.setResponseTimeoutMillis(TIMEOUT_MILLIS);
    settings.setSSLSocketVerifier(new HostNameSSLSocketVerifier(true));
    var failure = new LDAPException(ResultCode.CONNECT_ERROR);
    for (String host : hosts) {
      var connection = new LDAPConnection(ldaps ? tls : SocketFactory.getDefault(), settings);
      try {
        connection.connect(host, port);
        if (tls != null && !ldaps) {
          var upgrade = connection.processExtendedOperation(new StartTLSExtendedRequest(tls));
          if (!upgrade.getResultCode().equals(ResultCode.SUCCESS)) {
            throw new LDAPException(upgrade);
          }
        }
        return connection;
      } catch (LDAPException e) {
        connection.close();
        failure = e;
      }
    }
    throw failure;
  }
}
