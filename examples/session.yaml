# A plain PostgreSQL. Each client keeps one server until it leaves. Needs secret.yaml.
apiVersion: pgweir.dev/v1alpha1
kind: ConnectionPooler
metadata:
  name: shop
spec:
  poolMode: session
  postgres:
    hosts:
      - {host: postgres.default.svc, port: 5432}
  auth:
    userSecrets: [shop-app]
  limits:
    defaultPoolSize: 20
