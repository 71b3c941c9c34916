apiVersion: v1
kind: ServiceAccount
metadata:
  name: pgweir-operator
  namespace: {{ .Release.Namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: pgweir-operator-lease
  namespace: {{ .Release.Namespace }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: pgweir-operator-lease
  namespace: {{ .Release.Namespace }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: pgweir-operator-lease
{{ include "pgweir.subjects" . }}
{{- range .Values.watchNamespaces | default (list "") }}
{{- $scope := ternary "Cluster" "" (empty .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}Role
metadata:
  name: pgweir-operator
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
{{ include "pgweir.rules" $ }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $scope }}RoleBinding
metadata:
  name: pgweir-operator
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $scope }}Role
  name: pgweir-operator
{{ include "pgweir.subjects" $ }}
{{- end }}
