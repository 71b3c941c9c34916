package dev.pgweir.operator.status;

import dev.pgweir.api.ConnectionPoolerStatus;
import dev.pgweir.api.ConnectionPoolerStatus.HostStatus;
import dev.pgweir.api.control.PoolerReport;
import dev.pgweir.operator.desired.Names;
import io.fabric8.kubernetes.api.model.Condition;
import io.fabric8.kubernetes.api.model.ConditionBuilder;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The status that one resource has, and whether a new one is worth a write. */
public final class StatusLog {
  private static final Duration NUMBERS_EVERY = Duration.ofSeconds(10);

  private @Nullable ConnectionPoolerStatus written;
  private Instant writtenAt = Instant.MIN;

  /** A status to write, and the warnings that begin with it. */
  public record Update(ConnectionPoolerStatus status, List<Finding> warnings) {}

  public StatusLog(@Nullable ConnectionPoolerStatus stored) {
    written = stored;
  }

  /**
   * Empty if nothing has changed, or only numbers and wording have and the last write is recent.
   */
  public Optional<Update> next(
      Names names, long generation, Observation seen, @Nullable String caCertificate, Instant now) {
    List<Finding> findings = seen.findings();
    var status =
        new ConnectionPoolerStatus(
            generation,
            findings.stream().map(finding -> condition(finding, generation, now)).toList(),
            seen.staying().size(),
            seen.readyPods(),
            seen.readyPods() + "/" + seen.replicas(),
            Names.POOLER + "=" + names.name(),
            seen.reports().mapToInt(PoolerReport::clients).sum(),
            seen.reports().mapToInt(PoolerReport::waiting).sum(),
            seen.reports().mapToInt(PoolerReport::servers).sum(),
            seen.hosts(),
            caCertificate);
    boolean due =
        written == null
            || !essence(status).equals(essence(written))
            || (!status.equals(written) && now.isAfter(writtenAt.plus(NUMBERS_EVERY)));
    return due
        ? Optional.of(new Update(status, findings.stream().filter(this::isNewWarning).toList()))
        : Optional.empty();
  }

  public void wrote(ConnectionPoolerStatus status, Instant now) {
    written = status;
    writtenAt = now;
  }

  private boolean isNewWarning(Finding finding) {
    return finding.warning()
        && former(finding).filter(was -> finding.reason().equals(was.getReason())).isEmpty();
  }

  private Optional<Condition> former(Finding finding) {
    return Optional.ofNullable(written).flatMap(status -> status.condition(finding.type()));
  }

  private Condition condition(Finding finding, long generation, Instant now) {
    return new ConditionBuilder()
        .withType(finding.type())
        .withStatus(finding.status())
        .withReason(finding.reason())
        .withMessage(finding.message())
        .withObservedGeneration(generation)
        .withLastTransitionTime(
            former(finding)
                .filter(was -> finding.status().equals(was.getStatus()))
                .map(Condition::getLastTransitionTime)
                .orElse(now.truncatedTo(ChronoUnit.SECONDS).toString()))
        .build();
  }

  /** The parts that people and programs wait for. */
  private static List<String> essence(ConnectionPoolerStatus status) {
    var parts = new ArrayList<String>();
    parts.add(
        status.observedGeneration()
            + " "
            + status.replicas()
            + " "
            + status.ready()
            + " "
            + status.caCertificate());
    for (Condition condition : status.conditions()) {
      // A Secret can be wrong in a new way with no new generation.
      boolean advice = condition.getReason().startsWith("Secret");
      parts.add(
          condition.getStatus() + condition.getReason() + (advice ? condition.getMessage() : ""));
    }
    for (HostStatus host : status.hosts()) {
      parts.add(
          host.host()
              + " "
              + host.port()
              + " "
              + host.address()
              + " "
              + host.role()
              + " "
              + host.health());
    }
    return parts;
  }
}
