package dev.pgweir.runtime.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pgweir.runtime.sql.Effects;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads the {@code set_config} calls in the text of a stored expression (a pg_node_tree). */
final class SetConfigCalls {
  static final long OID = 2078;

  private static final Pattern CALL = Pattern.compile(":funcid " + OID + " [^{]*:args \\(");
  private static final Pattern CONSTANT =
      Pattern.compile("(?:\\{RELABELTYPE :arg )?\\{CONST [^{}\\[]*\\[ ([-\\d ]+) ]");
  private static final int LENGTH_WORD = 4;

  private SetConfigCalls() {}

  static Effects effectsIn(String tree) {
    var effects = new Effects.Builder();
    for (Matcher call = CALL.matcher(tree); call.find(); ) {
      List<Integer> arguments = argumentOffsets(tree, call.end());
      boolean complete = arguments.size() == 3;
      byte[] name = complete ? constant(tree, arguments.get(0)) : null;
      byte[] local = complete ? constant(tree, arguments.get(2)) : null;
      effects.add(
          Effects.ofSetConfig(
              name == null ? null : new String(name, LENGTH_WORD, name.length - LENGTH_WORD, UTF_8),
              local != null && (local[0] != 0 || local[local.length - 1] != 0)));
    }
    return effects.build();
  }

  private static List<Integer> argumentOffsets(String tree, int from) {
    List<Integer> offsets = new ArrayList<>();
    int depth = 0;
    int at = from;
    while (at < tree.length() && (depth > 0 || tree.charAt(at) != ')')) {
      char c = tree.charAt(at);
      if (c == '{' && depth++ == 0) {
        offsets.add(at);
      } else if (c == '}') {
        depth--;
      }
      at += c == '\\' ? 2 : 1;
    }
    return offsets;
  }

  /** The datum's bytes, in the server's byte order, or null if this is not a constant. */
  private static byte @Nullable [] constant(String tree, int at) {
    Matcher constant = CONSTANT.matcher(tree).region(at, tree.length());
    if (!constant.lookingAt()) {
      return null;
    }
    String[] numbers = constant.group(1).split(" ", -1);
    var bytes = new byte[numbers.length];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) Integer.parseInt(numbers[i]);
    }
    return bytes;
  }
}
