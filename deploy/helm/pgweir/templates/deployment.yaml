apiVersion: apps/v1
kind: Deployment
metadata:
  name: pgweir-operator
  namespace: {{ .Release.Namespace }}
  labels:
    app.kubernetes.io/name: pgweir-operator
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: pgweir-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pgweir-operator
    spec:
      serviceAccountName: pgweir-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- range $field, $value := pick .Values "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      containers:
        - name: operator
          image: {{ include "pgweir.image" (dict "root" . "name" "pgweir-operator") }}
          env:
            - name: PGWEIR_IMAGE
              value: {{ include "pgweir.image" (dict "root" . "name" "pgweir") }}
            - name: PGWEIR_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            {{- with .Values.watchNamespaces }}
            - name: PGWEIR_WATCH_NAMESPACES
              value: {{ join "," . | quote }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 180
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            timeoutSeconds: 3
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
