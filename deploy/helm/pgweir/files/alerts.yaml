# Prometheus rules. They expect the labels namespace, pod and pooler, which the PodMonitor adds.
groups:
  - name: pgweir
    rules:
      - alert: PgweirNotReady
        expr: pgweir_operator_condition{condition="Ready"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pooler_namespace }}/{{ $labels.pooler }} has fewer ready pods than it asks for"
      - alert: PgweirConfigNotApplied
        expr: pgweir_operator_condition{condition="ConfigApplied"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pooler_namespace }}/{{ $labels.pooler }} does not run its latest spec"
      - alert: PgweirPinsFillPool
        expr: pgweir_operator_condition{condition="PinsFillPool"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pinned servers fill a pool of {{ $labels.pooler_namespace }}/{{ $labels.pooler }}"
      - alert: PgweirPostgresUnreachable
        expr: max by (namespace, pooler, pod) (pgweir_host_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} reaches no PostgreSQL host"
      - alert: PgweirClientsWaiting
        expr: max by (namespace, pooler, database, user) (pgweir_max_wait_seconds) > 5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Clients of {{ $labels.database }} wait for a server in {{ $labels.namespace }}/{{ $labels.pooler }}"
      - alert: PgweirNearClientLimit
        expr: pgweir_client_connections / pgweir_max_client_connections > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.pod }} is near maxClientConn"
      - alert: PgweirOperatorApiErrors
        expr: rate(pgweir_operator_api_errors_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server keeps refusing the pgweir operator's requests
