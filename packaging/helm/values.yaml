# Build it from packaging/Dockerfile, and push it to your registry.
image: tailrace:0.2.0
imagePullSecrets: []

# One entry for each source. It may also have `secrets` of its own, and a `stateIndex` in place of
# tailrace-state-NAMESPACE.RELEASE.NAME. The config reads the name as ${SHARD}, and `env` by its keys.
shards:
  - name: main
    env: {DB_HOST: mysql}

# Secrets that you have made. Each of their keys becomes an environment variable of every shard.
secrets: [tailrace]

# The tailrace.toml of all shards. The chart adds [state] and [http].
config: |
  [source]
  url = "mysql://tailrace@${DB_HOST}:3306/shop"
  password = "${DB_PASSWORD}"

  [sink]
  url = "http://opensearch:9200"

  [audit]
  every = "24h"

  [[rule]]
  table = "product"
  index = "products"
  id_prefix = "${SHARD}-"

# Files that the config names, such as a mapping or a CA certificate, by their names. They are not secret.
files: {}

# For each shard. One is the leader, and the others stand by.
replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}
# For a web identity, as on EKS.
serviceAccountName: ""

# These need the Prometheus Operator. The alerts cover all releases, so turn them on in only one.
prometheus:
  podMonitor: false
  alerts: false
  labels: {}  # What your Prometheus selects them by.
