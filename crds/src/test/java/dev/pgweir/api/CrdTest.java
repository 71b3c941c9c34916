package dev.pgweir.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.crdv2.generator.CRDGenerator;
import io.fabric8.crdv2.generator.CRDPostProcessor;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinitionVersion;
import io.fabric8.kubernetes.api.model.apiextensions.v1.JSONSchemaProps;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Generates the CRD. After changing a declaration, run with -Dregenerate to rewrite the file. */
class CrdTest {
  private static final String FILE = "connectionpoolers.pgweir.dev-v1.yml";
  private static final Path COMMITTED = Path.of("../deploy/crd/connectionpoolers.yaml");
  private static final List<String> COLUMNS =
      List.of("Mode", "Ready", "Applied", "Postgres", "Clients", "Servers", "Age");

  private static String generated;
  private static final Map<String, JSONSchemaProps> FIELDS = new TreeMap<>();

  @BeforeAll
  static void generate(@TempDir Path folder) throws IOException {
    new CRDGenerator()
        .customResourceClasses(ConnectionPooler.class)
        // The generator's own mapper does not honour @JsonUnwrapped.
        .withObjectMapper(new ObjectMapper(), new KubernetesSerialization())
        .withMinQuotes(true)
        .withPostProcessor(
            new CRDPostProcessor() {
              @Override
              public HasMetadata process(HasMetadata crd, String apiVersion) {
                finish(((CustomResourceDefinition) crd).getSpec().getVersions().getFirst());
                return crd;
              }
            })
        .inOutputDir(folder.toFile())
        .generate();
    generated = Files.readString(folder.resolve(FILE));
  }

  private static void finish(CustomResourceDefinitionVersion version) {
    var columns = new ArrayList<>(version.getAdditionalPrinterColumns());
    columns.sort(Comparator.comparingInt(column -> COLUMNS.indexOf(column.getName())));
    // The API server drops a zero, and Helm and kubectl would then conflict over the same file.
    columns.stream().filter(column -> column.getPriority() == 0).forEach(c -> c.setPriority(null));
    version.setAdditionalPrinterColumns(columns);
    collect("spec", version.getSchema().getOpenAPIV3Schema().getProperties().get("spec"));
  }

  private static void collect(String path, JSONSchemaProps field) {
    FIELDS.put(path, field);
    field.getProperties().forEach((name, part) -> collect(path + "." + name, part));
    if (field.getItems() != null) {
      collect(path + "[]", field.getItems().getSchema());
    }
    if (field.getAdditionalProperties() != null) {
      collect(path + "[]", field.getAdditionalProperties().getSchema());
    }
    // The generator repeats a rule that it finds on both a field and its accessor.
    field.setXKubernetesValidations(field.getXKubernetesValidations().stream().distinct().toList());
  }

  @Test
  void theCommittedCrdIsWhatTheDeclarationsGenerate() throws IOException {
    if (Boolean.getBoolean("regenerate")) {
      Files.writeString(COMMITTED, generated);
    }
    assertThat(COMMITTED)
        .as("run: mvn -pl crds test -Dtest=CrdTest -Dregenerate")
        .content(UTF_8)
        .isEqualTo(generated);
  }

  @Test
  void everyFieldOfOursIsTypedAndDescribed() {
    FIELDS.forEach((path, field) -> {
      assertThat(field.getXKubernetesPreserveUnknownFields()).as(path).isNull();
      if (!path.matches("spec|.*\\[]|spec\\.(pods\\.\\w+|networkPolicy\\.clients)[.\\[].*")) {
        assertThat(field.getDescription()).as(path).isNotBlank();
      }
    });
    assertThat(FIELDS).containsKeys("spec.auth.authType", "spec.databases[].poolSize");
  }
}
