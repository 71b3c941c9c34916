package dev.pgweir.runtime.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.util.ResourceLeakDetector;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Fails a test class that leaks a buffer. Every buffer is tracked, unless a long run chooses a
 * cheaper {@code io.netty.leakDetection.level}.
 */
final class LeakCheck implements BeforeAllCallback, AfterAllCallback {
  private final List<String> leaks = new CopyOnWriteArrayList<>();
  private ResourceLeakDetector.Level levelBefore;

  @Override
  public void beforeAll(ExtensionContext context) {
    levelBefore = ResourceLeakDetector.getLevel();
    if (System.getProperty("io.netty.leakDetection.level") == null) {
      ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
    }
    ByteBufUtil.setLeakListener((_, records) -> leaks.add(records));
  }

  @Override
  public void afterAll(ExtensionContext context) {
    // The detector reports what the collector has found whenever it tracks another buffer.
    for (int round = 0; round < 2; round++) {
      System.gc();
      for (int i = 0; i < 500; i++) {
        ByteBufAllocator.DEFAULT.buffer(1).release();
      }
    }
    ResourceLeakDetector.setLevel(levelBefore);
    assertThat(leaks).as("leaked buffers").isEmpty();
  }
}
