{{- $labels := merge (include "tailrace.labels" . | fromYaml) .Values.prometheus.labels | toYaml }}
{{- if .Values.prometheus.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "tailrace.labels" . | nindent 6 }}
  # This names the job "tailrace", as the alerts expect.
  jobLabel: app.kubernetes.io/name
  podTargetLabels: [shard]
  podMetricsEndpoints:
    - port: http
{{- end }}
{{- if .Values.prometheus.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- $labels | nindent 4 }}
spec: {{- .Files.Get "alerts.yml" | nindent 2 }}
{{- end }}
