image:
  # Where `mvn -Pimages` pushed pgweir and pgweir-operator.
  registry: localhost
  # The default is the chart's appVersion.
  tag: ""
  # For the operator's pod. A pooler's are in its spec.pods.imagePullSecrets.
  pullSecrets: []

# One leads, and any others stand by.
replicas: 1

# The namespaces to serve. Empty is all of them; otherwise the chart makes only Roles.
watchNamespaces: []

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 256Mi}
nodeSelector: {}
tolerations: []
affinity: {}

monitoring:
  # These two need the Prometheus operator's CRDs.
  podMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Added to all three, so that your Prometheus selects them.
  labels: {}
