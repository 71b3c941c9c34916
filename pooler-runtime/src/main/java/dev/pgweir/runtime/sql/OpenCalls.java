package dev.pgweir.runtime.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Follows the calls whose effect depends on their arguments: {@code set_config}, and those that
 * make replication slots. A stack, rather than a look ahead for each, keeps nested calls linear.
 */
final class OpenCalls {
  private static final Set<String> TRUE_SPELLINGS = Set.of("t", "true", "on", "y", "yes", "1");

  private final Deque<Call> open = new ArrayDeque<>();
  private final Findings findings;
  private final boolean inTemplate;

  private static final class Call {
    int depth;
    boolean setsConfig;
    int commas;
    @Nullable String name;

    /** The third argument: "is_local" or "temporary". */
    boolean flag;
  }

  /** {@code inTemplate}: the text is a piece of dynamic SQL, whose constants may have holes. */
  OpenCalls(Findings findings, boolean inTemplate) {
    this.findings = findings;
    this.inTemplate = inTemplate;
  }

  /** Notes a call whose arguments start under the cursor and lie at the given depth. */
  void opened(String function, Tokens arguments, int depth) {
    boolean setsConfig = function.equals("set_config");
    if (!setsConfig && !Builtins.makesSlot(function)) {
      return;
    }
    var call = new Call();
    call.depth = depth;
    call.setsConfig = setsConfig;
    if (arguments.isString() && endsArgument(arguments.next())) {
      String name = new String(arguments.value(), UTF_8);
      call.name = inTemplate && !Effects.Builder.isSettingName(name) ? null : name;
    }
    open.push(call);
    findings.dependsOnLiterals = true;
  }

  /** Notes the comma under the cursor. */
  void comma(Tokens comma, int depth) {
    Call call = open.peek();
    if (call == null || call.depth != depth) {
      return;
    }
    call.commas++;
    Tokens argument = comma.next();
    if (call.setsConfig) {
      call.flag = call.commas == 2 && isTrue(argument) && endsArgument(argument.next());
    } else if (call.commas == 2 || argument.is("temporary")) {
      call.flag |= !(argument.is("false") && endsArgument(argument.next()));
    }
  }

  /** Settles the calls at the given depth or deeper. */
  void closed(int depth) {
    while (!open.isEmpty() && open.getFirst().depth >= depth) {
      Call call = open.pop();
      if (call.setsConfig) {
        findings.effects.set(call.name, call.flag);
      } else {
        findings.effects.add(call.flag ? Effect.PERMANENT : Effect.WRITES);
      }
    }
  }

  private static boolean isTrue(Tokens at) {
    return at.is("true")
        || (at.isString() && TRUE_SPELLINGS.contains(Literals.fold(new String(at.value(), UTF_8))));
  }

  /** Whether no more than a cast that keeps the value comes before the argument ends. */
  private static boolean endsArgument(Tokens at) {
    if (at.is(':') && at.next().is(':')) {
      at.advance();
      at.advance();
      if (at.take("pg_catalog")) {
        at.advance();
      }
      if (!at.isAny("text", "varchar", "bool", "boolean")) {
        return false;
      }
      at.advance();
    }
    return at.is(',') || at.is(')');
  }
}
