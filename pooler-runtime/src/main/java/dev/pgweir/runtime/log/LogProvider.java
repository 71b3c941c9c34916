package dev.pgweir.runtime.log;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.ILoggerFactory;
import org.slf4j.IMarkerFactory;
import org.slf4j.Logger;
import org.slf4j.Marker;
import org.slf4j.event.Level;
import org.slf4j.helpers.BasicMarkerFactory;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NOPMDCAdapter;
import org.slf4j.spi.MDCAdapter;
import org.slf4j.spi.SLF4JServiceProvider;

/** Sends all that pgweir and its libraries log through SLF4J to {@link Log}. */
public final class LogProvider implements SLF4JServiceProvider {
  private final Map<String, Logger> loggers = new ConcurrentHashMap<>();
  private final IMarkerFactory markers = new BasicMarkerFactory();
  private final MDCAdapter context = new NOPMDCAdapter();

  @Override
  public ILoggerFactory getLoggerFactory() {
    return name -> loggers.computeIfAbsent(name, Named::new);
  }

  @Override
  public IMarkerFactory getMarkerFactory() {
    return markers;
  }

  @Override
  public MDCAdapter getMDCAdapter() {
    return context;
  }

  @Override
  public String getRequestedApiVersion() {
    return "2.0";
  }

  @Override
  public void initialize() {}

  private static final class Named extends LegacyAbstractLogger {
    private static final long serialVersionUID = 1;

    private final boolean ours;

    Named(String name) {
      this.name = name;
      ours = name.startsWith("dev.pgweir.");
    }

    @Override
    public boolean isTraceEnabled() {
      return ours && Log.verbosity() >= 2;
    }

    @Override
    public boolean isDebugEnabled() {
      return Log.verbosity() >= (ours ? 1 : 2);
    }

    @Override
    public boolean isInfoEnabled() {
      return ours || Log.verbosity() >= 1;
    }

    @Override
    public boolean isWarnEnabled() {
      return true;
    }

    @Override
    public boolean isErrorEnabled() {
      return true;
    }

    @Override
    protected @Nullable String getFullyQualifiedCallerName() {
      return null;
    }

    @Override
    protected void handleNormalizedLoggingCall(
        Level level,
        @Nullable Marker marker,
        String pattern,
        Object @Nullable [] arguments,
        @Nullable Throwable failure) {
      String message = String.valueOf(MessageFormatter.basicArrayFormat(pattern, arguments));
      Log.submit(new Line(System.currentTimeMillis(), level, name, message, failure));
    }
  }
}
