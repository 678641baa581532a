apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
data: {{- merge (dict "tailrace.toml" (include "tailrace.config" .)) .Values.files | toYaml | nindent 2 }}
