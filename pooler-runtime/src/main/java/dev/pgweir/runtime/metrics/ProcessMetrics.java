package dev.pgweir.runtime.metrics;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufAllocatorMetricProvider;
import io.prometheus.metrics.model.snapshots.Labels;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** The process's own use of CPU and memory, under the names that other exporters give them. */
public final class ProcessMetrics {
  private ProcessMetrics() {}

  /** Bytes in use, by area. */
  public static Map<String, Long> memory() {
    MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
    var areas = new LinkedHashMap<String, Long>();
    areas.put("heap", memory.getHeapMemoryUsage().getUsed());
    areas.put("nonheap", memory.getNonHeapMemoryUsage().getUsed());
    if (ByteBufAllocator.DEFAULT instanceof ByteBufAllocatorMetricProvider buffers) {
      areas.put("direct", buffers.metric().usedDirectMemory());
    }
    return areas;
  }

  static void addTo(Scrape scrape) {
    var areas = new HashMap<Labels, Long>();
    memory().forEach((area, bytes) -> areas.put(Labels.of("area", area), bytes));
    scrape.gauge(
        "jvm_memory_used_bytes", "Memory in use. The direct area holds network buffers.", areas);
    long collecting =
        ManagementFactory.getGarbageCollectorMXBeans().stream()
            .mapToLong(GarbageCollectorMXBean::getCollectionTime)
            .sum();
    scrape.counter(
        "jvm_gc_seconds_total", "Time spent collecting garbage.", Math.max(0, collecting) / 1e3);
    ProcessHandle.current()
        .info()
        .totalCpuDuration()
        .ifPresent(cpu ->
            scrape.counter("process_cpu_seconds_total", "CPU time used.", cpu.toNanos() / 1e9));
    scrape.gauge(
        "process_start_time_seconds",
        "When the process started, in Unix time.",
        ManagementFactory.getRuntimeMXBean().getStartTime() / 1e3);
    try {
      Files.readAllLines(Path.of("/proc/self/status")).stream()
          .filter(line -> line.startsWith("VmRSS:"))
          .forEach(line ->
              scrape.gauge(
                  "process_resident_memory_bytes",
                  "Resident memory.",
                  1024 * Long.parseLong(line.replaceAll("\\D", ""))));
    } catch (IOException _) {
      // Only Linux has this file.
    }
  }
}
