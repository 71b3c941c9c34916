package dev.pgweir.runtime.tls;

import java.io.IOException;
import java.security.AlgorithmParameters;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.cert.X509Certificate;
import java.security.spec.PSSParameterSpec;

/** RFC 5929's tls-server-end-point, which ties a SCRAM exchange to one server certificate. */
public final class ChannelBinding {
  private ChannelBinding() {}

  /** The certificate's hash. It is empty if the signature names no hash, as with Ed25519. */
  public static byte[] of(X509Certificate certificate) {
    try {
      String signature = certificate.getSigAlgName();
      int with = signature.indexOf("with");
      String digest;
      if (with > 0) {
        digest = signature.substring(0, with).replaceFirst("^SHA(?=\\d+$)", "SHA-");
      } else if (signature.equals("RSASSA-PSS")) {
        var parameters = AlgorithmParameters.getInstance(signature);
        parameters.init(certificate.getSigAlgParams());
        digest = parameters.getParameterSpec(PSSParameterSpec.class).getDigestAlgorithm();
      } else {
        return new byte[0];
      }
      boolean weak = digest.equals("MD5") || digest.equals("SHA-1");
      return MessageDigest.getInstance(weak ? "SHA-256" : digest).digest(certificate.getEncoded());
    } catch (GeneralSecurityException | IOException unknownHash) {
      return new byte[0];
    }
  }
}
