package dev.pgweir.runtime.ini;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.function.Function;

/** A file that the command line or a setting names. */
public record NamedFile(Path path) {
  private static final int MAX_BYTES = 64 << 20;

  /** A relative name is in the working directory, as for PgBouncer, or else beside its ini file. */
  static NamedFile find(String name, Path namedIn) {
    Path given = Path.of(name);
    return new NamedFile(Files.exists(given) ? given : namedIn.resolveSibling(given));
  }

  byte[] bytes() {
    try (InputStream in = Files.newInputStream(path)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw new ConfigException(path + " is larger than " + (MAX_BYTES >> 20) + " MiB");
      }
      return bytes;
    } catch (IOException e) {
      String cause =
          switch (e) {
            case NoSuchFileException _ -> "no such file";
            case AccessDeniedException _ -> "permission denied";
            default -> e.getMessage();
          };
      throw new ConfigException("cannot read " + path + ": " + cause);
    }
  }

  public String text() {
    return new String(bytes(), UTF_8);
  }

  /** Parses the text, and puts the file's name before any complaint. */
  <T> T parse(Function<String, T> parser) {
    String text = text();
    try {
      return parser.apply(text);
    } catch (ConfigException located) {
      throw located;
    } catch (IllegalArgumentException e) {
      throw new ConfigException(path + ", " + e.getMessage());
    }
  }
}
