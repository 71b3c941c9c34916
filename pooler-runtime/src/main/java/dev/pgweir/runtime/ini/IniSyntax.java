package dev.pgweir.runtime.ini;

import dev.pgweir.api.settings.TextLine;
import dev.pgweir.runtime.ini.Entry.Section;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Splits an ini file into entries, following its sections and {@code %include} lines. */
final class IniSyntax {
  private static final int MAX_DEPTH = 10;
  private static final int MAX_INCLUDES = 10_000;
  private static final int FLAGS = Pattern.CASE_INSENSITIVE | Pattern.DOTALL;
  private static final Pattern INCLUDE = Pattern.compile("%include\\h++(.+)", FLAGS);
  private static final Pattern SECTION = Pattern.compile("\\[([^]]*+)]\\h*+(?:[;#].*)?", FLAGS);
  private static final Pattern ASSIGNMENT =
      Pattern.compile("(" + Values.QUOTED + "|[^=\\h'\"]++)\\h*+=\\h*+(.*)", FLAGS);
  private static final List<String> SECTIONS =
      Arrays.stream(Section.values())
          .map(section -> section.name().toLowerCase(Locale.ROOT))
          .toList();

  private final List<Entry> entries = new ArrayList<>();
  private @Nullable Section section;
  private int includes;

  private IniSyntax() {}

  static List<Entry> parse(Path file, String text) {
    var syntax = new IniSyntax();
    try {
      return syntax.read(file, text, 0);
    } catch (ConfigException located) {
      throw located;
    } catch (IllegalArgumentException e) {
      throw new ConfigException(file + ", " + e.getMessage());
    }
  }

  private List<Entry> read(Path file, String text, int depth) {
    for (TextLine line : TextLine.of(text)) {
      Matcher include = INCLUDE.matcher(line.text());
      Matcher header = SECTION.matcher(line.text());
      Matcher assignment = ASSIGNMENT.matcher(line.text());
      String origin = file + ", line " + line.number();
      if (include.matches()) {
        include(new Entry(origin, file, Section.PGBOUNCER, "%include", include.group(1)), depth);
      } else if (header.matches()) {
        String name = TextLine.trim(header.group(1)).toLowerCase(Locale.ROOT);
        if (!SECTIONS.contains(name)) {
          throw line.error(Spelling.unknown("section", name, SECTIONS));
        }
        section = Section.valueOf(name.toUpperCase(Locale.ROOT));
      } else if (!assignment.matches()) {
        throw line.error(
            "expected name = value, [section] or %include; a value cannot span lines, and a name with spaces needs quotes");
      } else if (section == null) {
        throw line.error("a setting needs a section above it, such as [pgbouncer] or [databases]");
      } else {
        entries.add(
            new Entry(
                origin, file, section, Values.unquote(assignment.group(1)), assignment.group(2)));
      }
    }
    return entries;
  }

  private void include(Entry directive, int depth) {
    directive.locate(() -> {
      if (depth >= MAX_DEPTH || ++includes > MAX_INCLUDES) {
        throw new ConfigException("too many levels of %include; does a file include itself?");
      }
      var included = NamedFile.find(Values.word(directive.value()), directive.file());
      return included.parse(text -> read(included.path(), text, depth + 1));
    });
  }
}
