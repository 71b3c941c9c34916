package dev.pgweir.operator;

import io.fabric8.kubernetes.client.Config;
import java.io.IOException;
import org.slf4j.LoggerFactory;

/** Runs the operator in a pod. */
public final class Main {
  private Main() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    // Idle pods are asked every five seconds, which is just when the JDK would hang up on them.
    System.setProperty("http.keepAlive.time.server", "30");
    OperatorSettings settings;
    try {
      settings = OperatorSettings.fromEnvironment(System.getenv());
    } catch (IllegalArgumentException e) {
      System.err.println("pgweir-operator: " + e.getMessage());
      System.exit(2);
      return;
    }
    var operator = new PgweirOperator(Config.autoConfigure(null), settings);
    Runtime.getRuntime().addShutdownHook(new Thread(operator::close));
    try {
      operator.start();
    } catch (RuntimeException e) {
      LoggerFactory.getLogger(Main.class)
          .error("Cannot start. Are the CRD and the RBAC rules installed?", e);
      System.exit(1);
    }
    Thread.currentThread().join();
  }
}
