package dev.pgweir.operator.support;

import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.api.ConnectionPoolerStatus;
import dev.pgweir.operator.desired.Names;
import dev.pgweir.testkit.TestPostgres;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What {@code examples/demo} runs. */
public final class Demo {
  private static final int CLIENTS = 12;
  private static final String SECRET = "shop-app";

  private final Poolers poolers;
  private final Shop shop;
  private final Path manifest;
  private final String name;

  private Demo(Poolers poolers, Shop shop, Path manifest) {
    this.poolers = poolers;
    this.shop = shop;
    this.manifest = manifest;
    this.name = read().getMetadata().getName();
  }

  /** With the path of a manifest it stays up and follows that file; without, it gives a tour. */
  public static void main(String[] args) throws Exception {
    System.out.println("Starting PostgreSQL, a mock Kubernetes API server and the operator");
    TestPostgres postgres = TestPostgres.shared();
    postgres.sql("postgres", "CREATE ROLE shop LOGIN PASSWORD 'change-me'");
    postgres.sql("postgres", "CREATE DATABASE shop OWNER shop");
    var cluster = new MockCluster();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(cluster)));
    try {
      Path manifest = args.length > 0 ? Path.of(args[0]) : Poolers.EXAMPLES.resolve("session.yaml");
      var demo =
          new Demo(cluster.poolers(), new Shop(postgres, "shop", "shop", "change-me"), manifest);
      demo.start();
      if (args.length > 0) {
        demo.follow();
      } else {
        demo.tour();
      }
    } catch (Exception e) {
      System.err.println("demo: " + e);
      System.exit(1);
    }
    System.exit(0);
  }

  private static void stop(MockCluster cluster) {
    try {
      cluster.close();
    } catch (IOException e) {
      System.err.println("demo: cannot clean up: " + e);
    }
  }

  private ConnectionPooler read() {
    return poolers.read(manifest, TestPostgres.HOST, shop.postgres().port());
  }

  private void start() {
    System.out.println("Applying " + manifest.getFileName() + ", pointed at that PostgreSQL");
    poolers.login(SECRET, shop.user(), shop.password());
    poolers.create(read());
    awaitOutcome();
  }

  private void tour() throws SQLException {
    poolers.await(name, "PostgresReachable", "True");
    var clients = new ArrayList<Connection>();
    for (int i = 0; i < CLIENTS; i++) {
      clients.add(shop.connect(addresses().getFirst()));
      try (Statement statement = clients.getLast().createStatement()) {
        statement.execute("SET app.tenant = " + i);
      }
    }
    show(clients);

    String edit = "{poolMode: transaction, limits: {defaultPoolSize: 2}}";
    System.out.println("\nEditing the spec while the clients stay connected: " + edit);
    poolers.edit(name, edit);
    awaitOutcome();
    Poolers.eventually().until(() -> shop.servers() <= 2);
    poolers.await(name, "WithinLimits", "True");
    show(clients);
    System.out.println(
        "\nNo pod restarted, and no client was dropped. To try your own edits: examples/demo --stay");
  }

  private void show(List<Connection> clients) throws SQLException {
    var tenants = new ArrayList<String>();
    for (Connection client : clients) {
      tenants.add(Shop.ask(client, "SELECT current_setting('app.tenant')"));
    }
    if (!tenants.equals(IntStream.range(0, CLIENTS).mapToObj(String::valueOf).toList())) {
      throw new IllegalStateException("clients lost their settings: " + tenants);
    }
    showConditions();
    System.out.println("  Each client reads back its own SET: " + String.join(" ", tenants));
    System.out.printf(
        "  %d clients use %d PostgreSQL connections%n", clients.size(), shop.servers());
  }

  private void follow() throws IOException, InterruptedException {
    String applied = Files.readString(manifest);
    showConnections();
    while (true) {
      Thread.sleep(300);
      // An editor may remove the file for a moment as it saves.
      String saved = Files.exists(manifest) ? Files.readString(manifest) : applied;
      if (!saved.equals(applied) && !saved.isEmpty()) {
        applied = saved;
        reapply();
      }
    }
  }

  private void reapply() {
    System.out.println("\nApplying " + manifest.getFileName());
    try {
      ConnectionPooler next = read();
      next.readSpec();
      poolers
          .resource(name)
          .patch(
              PatchContext.of(PatchType.JSON),
              "[{\"op\":\"replace\",\"path\":\"/spec\",\"value\":" + next.getSpec() + "}]");
      awaitOutcome();
      showConnections();
    } catch (RuntimeException e) {
      System.out.println("  Not applied: " + e.getMessage());
    }
  }

  /** Waits until the latest generation is in force, or the operator has said why it is not. */
  private void awaitOutcome() {
    Poolers.eventually()
        .until(
            () -> poolers.resource(name).require(),
            pooler -> {
              ConnectionPoolerStatus status = pooler.getStatus();
              if (status == null
                  || status.observedGeneration() != pooler.getMetadata().getGeneration()) {
                return false;
              }
              Set<String> reasons =
                  status.conditions().stream()
                      .map(Condition::getReason)
                      .collect(Collectors.toSet());
              return !reasons.contains("Pending") && !reasons.contains("PodsStarting");
            });
  }

  private void showConnections() {
    showConditions();
    for (String address : addresses()) {
      System.out.printf(
          "  psql postgresql://%s:%s@%s/%s%n",
          shop.user(), shop.password(), address, shop.database());
    }
    System.out.println("Save " + manifest + " to apply it. Ctrl-C ends the demo.");
  }

  private void showConditions() {
    for (Condition condition : poolers.status(name).conditions()) {
      System.out.printf(
          "  %-18s %-8s %s%n", condition.getType(), condition.getStatus(), condition.getMessage());
    }
  }

  private List<String> addresses() {
    return poolers.pods(name).stream().map(pod -> Poolers.address(pod, Names.CLIENT_PORT)).toList();
  }
}
