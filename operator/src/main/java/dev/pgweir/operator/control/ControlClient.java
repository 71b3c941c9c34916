package dev.pgweir.operator.control;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.DeserializationFeature;
import dev.pgweir.api.control.PodContract;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.api.settings.SettingsModule;
import dev.pgweir.operator.pki.Certificates;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;
import javax.net.ssl.SSLSocketFactory;

/**
 * Calls control ports. It uses {@link HttpsURLConnection} because each resource has its own keys,
 * and an {@code HttpClient} for each would cost a thread.
 */
final class ControlClient {
  private static final int TIMEOUT_MILLIS = 10_000;
  private static final int MAX_REPORT_BYTES = 8 << 20;
  private static final int MAX_REASON_BYTES = 1000;
  private static final int UNPROCESSABLE = 422;

  private final SSLSocketFactory sockets;

  /** The pod found the configuration bad, and kept the one it had. */
  static final class Refused extends IOException {
    private static final long serialVersionUID = 1;

    Refused(String reason) {
      super(reason);
    }
  }

  ControlClient(Certificates certificates) {
    sockets = certificates.operatorContext().getSocketFactory();
  }

  PoolerReport report(PodFacts pod) throws IOException {
    return answer(open(pod, PodContract.REPORT));
  }

  PoolerReport put(PodFacts pod, String path, Record body) throws IOException {
    HttpsURLConnection call = open(pod, path);
    call.setRequestMethod("PUT");
    call.setRequestProperty("Content-Type", "application/json");
    call.setDoOutput(true);
    SettingsModule.mapper().writeValue(call.getOutputStream(), body);
    return answer(call);
  }

  private HttpsURLConnection open(PodFacts pod, String path) throws IOException {
    String host = pod.address().contains(":") ? "[" + pod.address() + "]" : pod.address();
    URI uri = URI.create("https://" + host + ":" + pod.controlPort() + path);
    var call = (HttpsURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
    call.setSSLSocketFactory(sockets);
    call.setHostnameVerifier(ControlClient::isPod);
    call.setInstanceFollowRedirects(false);
    call.setConnectTimeout(TIMEOUT_MILLIS);
    call.setReadTimeout(TIMEOUT_MILLIS);
    return call;
  }

  /** The chain has been checked against this resource's CA. All its pods share one certificate. */
  private static boolean isPod(String address, SSLSession session) {
    try {
      return session.getPeerPrincipal().getName().equals(Certificates.POD_SUBJECT);
    } catch (SSLException unverified) {
      return false;
    }
  }

  private static PoolerReport answer(HttpsURLConnection call) throws IOException {
    int status = call.getResponseCode();
    if (status == HttpsURLConnection.HTTP_OK) {
      try (InputStream body = call.getInputStream()) {
        // During an upgrade, pods may report more than this operator knows of.
        return SettingsModule.mapper()
            .readerFor(PoolerReport.class)
            .without(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .readValue(body.readNBytes(MAX_REPORT_BYTES));
      }
    }
    try (InputStream body =
        requireNonNullElse(call.getErrorStream(), InputStream.nullInputStream())) {
      String reason = new String(body.readNBytes(MAX_REASON_BYTES), UTF_8).strip();
      throw status == UNPROCESSABLE || status == HttpsURLConnection.HTTP_ENTITY_TOO_LARGE
          ? new Refused(reason.isEmpty() ? "it is too large" : reason)
          : new IOException("HTTP " + status + " " + reason);
    }
  }
}
