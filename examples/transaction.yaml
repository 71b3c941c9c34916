# Two pods share 50 servers among up to 10,000 clients. Needs secret.yaml.
apiVersion: pgweir.dev/v1alpha1
kind: ConnectionPooler
metadata:
  name: shop
spec:
  replicas: 2
  poolMode: transaction
  postgres:
    hosts:
      - {host: postgres.default.svc, port: 5432}
  auth:
    userSecrets: [shop-app]
  limits:
    defaultPoolSize: 20      # servers for each user and database, in each pod
    maxClientConn: 5000      # clients in each pod
    maxDbConnections: 50     # servers for each database, over all pods
    maxUserConnections: 50   # servers for each user, over all pods
