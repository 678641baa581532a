{{- define "tailrace.labels" -}}
app.kubernetes.io/name: tailrace
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* These two take a list of the root and a shard. */}}
{{- define "tailrace.shardLabels" -}}
{{ include "tailrace.labels" (first .) }}
shard: {{ (last .).name | quote }}
{{- end }}

{{- /* The namespace is part of it, because releases of one name may write to one cluster. */}}
{{- define "tailrace.stateIndex" -}}
{{- $release := (first .).Release }}
{{- (last .).stateIndex | default (printf "tailrace-state-%s.%s.%s" $release.Namespace $release.Name (last .).name) }}
{{- end }}

{{- define "tailrace.config" -}}
{{ .Values.config | trimPrefix "\ufeff" }}

[state]
index = "${STATE_INDEX}"

[http]
listen = "0.0.0.0:9465"
{{ end }}
