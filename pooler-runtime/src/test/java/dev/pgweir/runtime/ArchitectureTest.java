package dev.pgweir.runtime;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final String ROOT = "dev.pgweir.runtime";

  /** A package may use those on its own line and below. */
  private static final List<List<String>> LAYERS =
      Stream.of(
              ".cli",
              "",
              ".control",
              ".console",
              ".metrics",
              ".ini",
              ".login",
              ".session .pool",
              ".hosts",
              ".server .budget .state",
              ".catalog .sql",
              ".connect .auth .tls .net",
              ".wire .log")
          .map(layer -> Stream.of(layer.split(" ")).map(ROOT::concat).toList())
          .toList();

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .importUrl(Pooler.class.getProtectionDomain().getCodeSource().getLocation());

  @Test
  void importsRunOneWay() {
    List<String> all = LAYERS.stream().flatMap(List::stream).toList();
    assertThat(
            CLASSES.stream().map(JavaClass::getPackageName).filter(name -> name.startsWith(ROOT)))
        .isSubsetOf(all);
    for (List<String> layer : LAYERS.subList(1, LAYERS.size())) {
      String[] above = all.subList(0, all.indexOf(layer.getFirst())).toArray(String[]::new);
      noClasses()
          .that()
          .resideInAnyPackage(layer.toArray(String[]::new))
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(above)
          .check(CLASSES);
    }
    slices().matching(ROOT + ".(*)..").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void theRuntimeKnowsNothingOfKubernetes() {
    noClasses()
        .that()
        .resideInAPackage(ROOT + "..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.fabric8..", "dev.pgweir.api", "dev.pgweir.operator..")
        .check(CLASSES);
  }
}
