package dev.pgweir.runtime.ini;

/** A configuration that cannot be used. The message says where and why, and holds no secret. */
public final class ConfigException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  public ConfigException(String message) {
    super(message);
  }
}
