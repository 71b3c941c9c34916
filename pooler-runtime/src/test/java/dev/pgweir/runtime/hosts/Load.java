package dev.pgweir.runtime.hosts;

import dev.pgweir.testkit.Login;
import dev.pgweir.testkit.WireClient;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;

/** Clients that repeat a transaction until they are stopped, and connect again after an error. */
final class Load implements AutoCloseable {
  private static final int MOST_ERRORS = 1000;

  private final ExecutorService clients = Executors.newCachedThreadPool();
  private final Queue<String> errors = new ConcurrentLinkedQueue<>();
  private volatile boolean stopped;

  Load(int count, Login login, Consumer<WireClient> transaction) {
    for (int i = 0; i < count; i++) {
      clients.execute(() -> run(login, transaction));
    }
  }

  private void run(Login login, Consumer<WireClient> transaction) {
    while (!stopped && errors.size() < MOST_ERRORS) {
      try (WireClient client = login.connect()) {
        while (!stopped) {
          transaction.accept(client);
        }
      } catch (RuntimeException | AssertionError error) {
        errors.add(error.toString());
      }
    }
  }

  /** Lets each client finish its transaction, and returns the errors that they met. */
  List<String> stop() {
    close();
    return errors();
  }

  List<String> errors() {
    return List.copyOf(errors);
  }

  @Override
  public void close() {
    stopped = true;
    clients.close();
  }
}
