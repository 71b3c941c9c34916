apiVersion: v1
kind: Namespace
metadata:
  name: pgweir-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
