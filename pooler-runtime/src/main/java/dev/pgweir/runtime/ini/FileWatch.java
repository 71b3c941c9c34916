package dev.pgweir.runtime.ini;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * Notices changed files by looking at them, which also works through the symbolic links that
 * Kubernetes and certbot swap. A change counts once the file looks the same twice running, so that
 * one which is being written is not read half done.
 */
final class FileWatch {
  private final Map<Path, String> reported = new HashMap<>();
  private final Map<Path, String> lastSeen = new HashMap<>();

  /**
   * The files that have changed since they were last returned. A file that is new to the watch
   * counts as changed, as it may have been written since its reader saw it.
   */
  Set<Path> changed(Collection<Path> files) {
    reported.keySet().retainAll(files);
    lastSeen.keySet().retainAll(files);
    var changed = new HashSet<Path>();
    for (Path file : Set.copyOf(files)) {
      String now = stamp(file);
      if (now.equals(lastSeen.put(file, now)) && !now.equals(reported.put(file, now))) {
        changed.add(file);
      }
    }
    return changed;
  }

  private static String stamp(Path file) {
    try {
      BasicFileAttributes seen = Files.readAttributes(file, BasicFileAttributes.class);
      return seen.fileKey()
          + " "
          + seen.lastModifiedTime()
          + " "
          + seen.size()
          + " "
          + Files.isReadable(file);
    } catch (IOException _) {
      return "missing";
    }
  }
}
