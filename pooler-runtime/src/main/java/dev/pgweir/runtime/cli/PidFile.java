package dev.pgweir.runtime.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The file that holds the process id. With an empty name there is none, and nothing is done. */
record PidFile(String name) implements AutoCloseable {
  private static final long OWN = ProcessHandle.current().pid();

  /** The id in the file, or 0 if it has none. */
  long read() {
    try {
      return name.isEmpty() ? 0 : Long.parseLong(Files.readString(Path.of(name)).strip());
    } catch (IOException | NumberFormatException _) {
      return 0;
    }
  }

  /** A file that a dead process left behind is no obstacle. */
  void checkFree() {
    long pid = read();
    if (pid > 0 && pid != OWN && ProcessHandle.of(pid).isPresent()) {
      throw new IllegalStateException(
          "pidfile " + name + " names process " + pid + ", which is still running");
    }
  }

  void write() {
    try {
      if (!name.isEmpty()) {
        Files.writeString(Path.of(name), OWN + "\n");
      }
    } catch (IOException e) {
      throw new IllegalStateException("cannot write pidfile " + name + ": " + e, e);
    }
  }

  @Override
  public void close() throws IOException {
    if (read() == OWN) {
      Files.deleteIfExists(Path.of(name));
    }
  }
}
