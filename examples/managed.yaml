# A cloud database. PostgreSQL checks each password itself, so the pooler needs no list of users.
#   kubectl create secret generic provider-ca --from-file=ca.crt=bundle.pem
#   kubectl label secret provider-ca pgweir.dev/pooler-secret=true
apiVersion: pgweir.dev/v1alpha1
kind: ConnectionPooler
metadata:
  name: shop
spec:
  replicas: 3
  poolMode: transaction
  postgres:
    hosts:
      - {host: shop.db.example.com}
    tls:
      sslmode: verify-full
      caSecret: provider-ca
  auth:
    authType: delegate
  tls:
    sslmode: require
  limits:
    maxDbConnections: 90
