# The CRD, and an operator in pgweir-system that serves every namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - namespace.yaml
  - operator.yaml
configurations:
  - image-fields.yaml
