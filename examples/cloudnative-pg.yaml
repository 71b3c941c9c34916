# In front of a CloudNativePG Cluster named pg, with a second database name for reads.
# Label the Cluster's Secrets, or have it do so with spec.inheritedMetadata.labels:
#   kubectl label secret pg-app pg-ca pgweir.dev/pooler-secret=true
apiVersion: pgweir.dev/v1alpha1
kind: ConnectionPooler
metadata:
  name: pg-pooler
spec:
  replicas: 2
  poolMode: transaction
  postgres:
    hosts:
      - {host: pg-rw}
    target: primary
    tls:
      sslmode: verify-full
      caSecret: pg-ca
  auth:
    userSecrets: [pg-app]
  databases:
    app_ro:
      dbname: app
      hosts:
        - {host: pg-ro}
      target: standby
  limits:
    maxDbConnections: 40
