# The user that the other examples let in. Change the password to the one it has in PostgreSQL.
apiVersion: v1
kind: Secret
metadata:
  name: shop-app
  labels:
    pgweir.dev/pooler-secret: "true"
stringData:
  username: shop
  password: change-me
