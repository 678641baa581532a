{{- /* It makes no object. It refuses values under which shards would overwrite each other's state or documents. */}}
{{- $config := .Values.config | trimPrefix "\ufeff" | fromToml }}
{{- with $config.Error }}
  {{- fail (printf "config is not TOML: %s" .) }}
{{- end }}
{{- if or (hasKey $config "state") (hasKey $config "http") }}
  {{- fail "config has [state] or [http], which the chart sets; remove it" }}
{{- end }}
{{- if hasKey .Values.files "tailrace.toml" }}
  {{- fail "files has tailrace.toml; give that as config" }}
{{- end }}

{{- $taken := dict }}
{{- range .Values.shards }}
  {{- range list (print "name " .name) (print "stateIndex " (include "tailrace.stateIndex" (list $ .))) }}
    {{- if hasKey $taken . }}
      {{- fail (printf "two shards have the %s; give each its own" .) }}
    {{- end }}
    {{- $_ := set $taken . true }}
  {{- end }}
  {{- if pick (.env | default dict) "SHARD" "STATE_INDEX" }}
    {{- fail (printf "the env of shard %s has SHARD or STATE_INDEX, which the chart sets; remove it" .name) }}
  {{- end }}
{{- end }}

{{- if gt (len .Values.shards) 1 }}
  {{- range $at, $rule := $config.rule | default (list dict) }}
    {{- if not (contains "${SHARD}" (print $rule.id_prefix $rule.index)) }}
      {{- fail (printf "rule %d of config does not tell the shards apart; give it id_prefix = \"${SHARD}-\"" (add1 $at)) }}
    {{- end }}
  {{- end }}
{{- end }}
