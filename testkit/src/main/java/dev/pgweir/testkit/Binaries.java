package dev.pgweir.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.tukaani.xz.XZInputStream;

/**
 * One build of PostgreSQL's programs. The unpacked bundled build and each build's pristine data
 * directory are kept in the build's {@code target} folder, as they take seconds to make.
 */
record Binaries(Path bin) {
  private interface Maker {
    void make(Path folder) throws IOException;
  }

  /** The build on the class path, which Maven's {@code postgres.version} property chooses. */
  static Binaries bundled() {
    String cpu = System.getProperty("os.arch").equals("aarch64") ? "arm_64" : "x86_64";
    URL archive = Binaries.class.getResource("/postgres-linux-" + cpu + ".txz");
    if (archive == null) {
      throw new IllegalStateException("no PostgreSQL binaries for " + cpu + " on the class path");
    }
    return new Binaries(cached("programs", archive, to -> unpack(archive, to)).resolve("bin"));
  }

  /** A data directory as initdb leaves it, to be copied. */
  Path pristineData() {
    return cached("data", bin, this::initdb);
  }

  ProcessBuilder command(String program, String... arguments) {
    List<String> command = new ArrayList<>();
    if (System.getProperty("user.name").equals("root")) {
      // PostgreSQL refuses to run as root, and in a user namespace of its own it is nobody.
      command.addAll(List.of("unshare", "-U"));
    }
    command.add(bin.resolve(program).toString());
    command.addAll(List.of(arguments));
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().keySet().removeIf(name -> name.startsWith("PG"));
    builder.environment().put("LC_ALL", "C");
    return builder;
  }

  /** Runs a program to its end, and throws its output if it fails. */
  static void run(ProcessBuilder command) throws IOException {
    Process process = command.redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    if (process.onExit().join().exitValue() != 0) {
      throw new IOException(String.join(" ", command.command()) + " failed:\n" + output);
    }
  }

  private void initdb(Path data) throws IOException {
    Path password = Files.writeString(data.resolveSibling("password"), TestPostgres.PASSWORD);
    run(
        command(
            "initdb",
            "--pgdata=" + data,
            "--username=" + TestPostgres.USER,
            "--pwfile=" + password,
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
            "--wal-segsize=1",
            "--no-sync"));
  }

  private static void unpack(URL archive, Path folder) throws IOException {
    try (InputStream packed = archive.openStream();
        var tar = new TarArchiveInputStream(new XZInputStream(packed))) {
      for (TarArchiveEntry entry; (entry = tar.getNextEntry()) != null; ) {
        Path file = folder.resolve(entry.getName());
        Files.createDirectories(entry.isDirectory() ? file : file.getParent());
        if (entry.isSymbolicLink()) {
          Files.createSymbolicLink(file, Path.of(entry.getLinkName()));
        } else if (!entry.isDirectory()) {
          Files.copy(tar, file);
          Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-xr-x"));
        }
      }
    }
  }

  private static synchronized Path cached(String kind, Object source, Maker maker) {
    try {
      Path code =
          Path.of(Binaries.class.getProtectionDomain().getCodeSource().getLocation().toURI());
      Path cache = Files.createDirectories(code.resolveSibling("postgres"));
      Path folder = cache.resolve(kind + "-" + Integer.toHexString(source.toString().hashCode()));
      try (FileChannel lock =
          FileChannel.open(
              cache.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
        lock.lock();
        if (!Files.exists(folder)) {
          Path partial = Files.createTempDirectory(cache, "partial");
          maker.make(partial);
          Files.move(partial, folder);
        }
      }
      return folder;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } catch (URISyntaxException e) {
      throw new IllegalStateException(e);
    }
  }
}
