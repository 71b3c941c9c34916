# For autocommit work only: transaction blocks are refused. Needs secret.yaml.
apiVersion: pgweir.dev/v1alpha1
kind: ConnectionPooler
metadata:
  name: shop
spec:
  poolMode: statement
  postgres:
    hosts:
      - {host: postgres.default.svc}
  auth:
    userSecrets: [shop-app]
  limits:
    defaultPoolSize: 5
  timeouts:
    queryTimeout: 30
