package dev.pgweir.operator;

import static java.util.Objects.requireNonNull;

import dev.pgweir.api.ConnectionPooler;
import dev.pgweir.operator.desired.Names;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.ControllerConfiguration;
import io.javaoperatorsdk.operator.api.reconciler.EventSourceContext;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.processing.event.source.EventSource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import org.jspecify.annotations.Nullable;

/** Hands each event to the {@link ManagedPooler} that it is about. */
@ControllerConfiguration(name = "connectionpooler")
final class PoolerReconciler implements Reconciler<ConnectionPooler> {
  private final OperatorSettings settings;
  private final ExecutorService threads;
  private final OperatorMetrics metrics;
  private final Map<Names, ManagedPooler> managed = new ConcurrentHashMap<>();
  private @Nullable Watches watches;

  PoolerReconciler(OperatorSettings settings, ExecutorService threads, OperatorMetrics metrics) {
    this.settings = settings;
    this.threads = threads;
    this.metrics = metrics;
  }

  @Override
  public List<EventSource<?, ConnectionPooler>> prepareEventSources(
      EventSourceContext<ConnectionPooler> context) {
    watches = new Watches(context);
    return watches.sources();
  }

  @Override
  public UpdateControl<ConnectionPooler> reconcile(
      ConnectionPooler resource, Context<ConnectionPooler> context) {
    Names names = Names.of(resource);
    if (context.isPrimaryResourceDeleted() || resource.isMarkedForDeletion()) {
      // The garbage collector removes what it owned, so there is no finalizer to get stuck.
      managed.remove(names);
      metrics.forget(names);
      return UpdateControl.noUpdate();
    }
    long start = System.nanoTime();
    ManagedPooler pooler = managed.get(names);
    if (pooler == null || !pooler.uid().equals(resource.getMetadata().getUid())) {
      pooler =
          new ManagedPooler(
              resource, context.getClient(), requireNonNull(watches), settings, threads, metrics);
      managed.put(names, pooler);
    }
    Duration next = pooler.reconcile(resource);
    metrics.reconciled(System.nanoTime() - start);
    return UpdateControl.<ConnectionPooler>noUpdate().rescheduleAfter(next);
  }
}
