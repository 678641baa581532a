# A leader and a standby. The state is in the sink, so there is no volume to keep.
# First: kubectl create secret generic tailrace --from-literal=DB_PASSWORD=...
apiVersion: v1
kind: ConfigMap
metadata:
  name: tailrace
data:
  tailrace.toml: |
    [source]
    url = "mysql://tailrace@mysql:3306/shop"
    password = "${DB_PASSWORD}"

    [sink]
    url = "http://opensearch:9200"

    [state]
    index = "tailrace-state"

    [http]
    listen = "0.0.0.0:9465"

    [[rule]]
    table = "product"
    index = "products"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tailrace
spec:
  replicas: 2
  selector:
    matchLabels: {app: tailrace}
  template:
    metadata:
      labels: {app: tailrace}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: tailrace
          image: tailrace  # Built from packaging/Dockerfile, and pushed to your registry.
          args: [sync, --log-format, json]
          envFrom:
            - secretRef: {name: tailrace}
          ports:
            - {name: http, containerPort: 9465}
          # No readiness probe: an outage of the sink would hold up a rollout, and hide the status page.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/tailrace}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: tailrace}
        - name: tmp
          emptyDir: {}
