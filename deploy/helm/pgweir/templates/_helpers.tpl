{{- define "pgweir.image" -}}
{{ .root.Values.image.registry }}/{{ .name }}:{{ .root.Values.image.tag | default .root.Chart.AppVersion }}
{{- end }}

{{- define "pgweir.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: pgweir-operator
    namespace: {{ .Release.Namespace }}
{{- end }}

{{- define "pgweir.rules" -}}
rules:
  - apiGroups: [pgweir.dev]
    resources: [connectionpoolers]
    verbs: [get, list, watch]
  - apiGroups: [pgweir.dev]
    resources: [connectionpoolers/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [secrets, services]
    verbs: [get, list, watch, create, update]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, update]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
{{- end }}
