{{- range .Values.shards }}
{{- $labels := include "tailrace.shardLabels" (list $ .) }}
---
# The state is in the sink, so there is no volume to keep, and any pod may be the leader.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ .name }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: {{ $.Values.replicas }}
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        # A changed config replaces the pods.
        checksum/config: {{ list $.Values.config $.Values.files | toJson | sha256sum | quote }}
    spec:
      {{- with $.Values.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      # The variables that Kubernetes adds for each service, such as DB_PORT, could hide a missing one of the config's.
      enableServiceLinks: false
      imagePullSecrets:
        {{- range $.Values.imagePullSecrets }}
        - name: {{ quote . }}
        {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $labels | nindent 14 }}
      containers:
        - name: tailrace
          image: {{ quote $.Values.image }}
          args: [sync, --log-format, json]
          env:
            {{- $own := dict "SHARD" .name "STATE_INDEX" (include "tailrace.stateIndex" (list $ .)) }}
            {{- range $name, $value := merge $own (.env | default dict) }}
            - {name: {{ quote $name }}, value: {{ quote $value }}}
            {{- end }}
          envFrom:
            {{- range concat ($.Values.secrets | default list) (.secrets | default list) }}
            - secretRef: {name: {{ quote . }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 9465}
          # Not /readyz: a standby never passes that, and would hold up every rollout.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{- toYaml $.Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tailrace}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: {{ quote $.Release.Name }}}
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $.Release.Name }}-{{ .name }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}
