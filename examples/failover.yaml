# Three hosts. `shop` follows the primary, and `shop_ro` spreads over the standbys.
# Needs secret.yaml, and a Secret like it for the monitoring user.
apiVersion: pgweir.dev/v1alpha1
kind: ConnectionPooler
metadata:
  name: shop
spec:
  replicas: 2
  poolMode: transaction
  postgres:
    hosts:
      - {host: pg-0.pg.default.svc}
      - {host: pg-1.pg.default.svc}
      - {host: pg-2.pg.default.svc}
    monitor:
      secret: shop-monitor
  auth:
    userSecrets: [shop-app]
  databases:
    shop_ro: {dbname: shop, target: prefer-standby, maxLag: 5}
