package dev.pgweir.runtime.net;

/** The numbers that both sides of the pooler use before a connection is ready for queries. */
public final class Handshake {
  public static final int PROTOCOL_3_0 = 3 << 16;
  public static final int CANCEL_REQUEST = 80877102;
  public static final int SSL_REQUEST = 80877103;
  public static final int GSSENC_REQUEST = 80877104;

  public static final int AUTH_OK = 0;
  public static final int AUTH_CLEARTEXT = 3;
  public static final int AUTH_MD5 = 5;
  public static final int AUTH_GSS = 7;
  public static final int AUTH_GSS_CONTINUE = 8;
  public static final int AUTH_SASL = 10;
  public static final int AUTH_SASL_CONTINUE = 11;
  public static final int AUTH_SASL_FINAL = 12;

  private Handshake() {}
}
