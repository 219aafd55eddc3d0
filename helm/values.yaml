# More than one needs postgresql.url.
replicaCount: 1

# Objects are named RELEASE-ballast. The first replaces "ballast" there, and the second the whole name. Set them at the
# first install: the volume and the tokens are found by name.
nameOverride: ""
fullnameOverride: ""

image:
  # Build it from the Dockerfile, and push it to a registry that the cluster can reach.
  repository: ballast
  # The chart's appVersion when empty.
  tag: ""
  # sha256:..., which pins the image whatever its tag comes to mean.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

tokens:
  # A Secret with the keys operator-token and read-only-token. When empty, the chart makes one and keeps its tokens
  # across upgrades. Tools that only render the chart, as Argo CD does, cannot keep them, and are refused without this.
  existingSecret: ""

postgresql:
  # jdbc:postgresql://host:5432/database. When empty, Ballast keeps an H2 store on a volume.
  url: ""
  username: ballast
  # The Secret that holds the password, and its key there.
  existingSecret: ""
  passwordKey: password
  # For a release that has run on H2. `move` moves its store into the database before the server starts; clear it
  # afterwards. `leave` starts without that store's jobs. Argo CD cannot look for a store, and so always needs one of the two.
  h2Store: ""

# The volume of the H2 store. It outlives `helm uninstall`, and Argo CD does not prune it.
persistence:
  size: 10Gi
  # The cluster's default when empty.
  storageClass: ""
  existingClaim: ""

tls:
  # A kubernetes.io/tls Secret. The API port then speaks HTTPS, and picks up a renewed certificate without a restart.
  existingSecret: ""

service:
  type: ClusterIP
  port: 8080
  # -1 turns the Paddle port off, in the server too.
  paddlePort: 8090
  annotations: {}

# Any setting of application.yml, such as {ballast: {limits: {waiters: 5000}}}.
settings: {}
# Entries for the container's env, for settings that come from a Secret.
extraEnv: []
# For files such as a private CA for PostgreSQL's sslmode=verify-full.
extraVolumes: []
extraVolumeMounts: []
initContainers: []
# Containers beside the server, such as a database proxy. They start before it, and are stopped after it has ended.
sidecars: []
javaOptions: -XX:MaxRAMPercentage=70 -XX:+UseG1GC -XX:+ExitOnOutOfMemoryError

# No CPU limit: planning is short and uses every core that it gets.
resources:
  requests:
    cpu: "1"
    memory: 2Gi
  limits:
    memory: 2Gi

# Ballast never calls Kubernetes, and gets no token. An account serves a cloud's workload identity or an admission policy.
serviceAccount:
  create: false
  # The release's name if it is created, and otherwise the namespace's default.
  name: ""
  annotations: {}

# On OpenShift, which picks the ids itself, set runAsUser, runAsGroup and fsGroup to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# One without a labelSelector selects this release's pods. When empty, replicas on PostgreSQL prefer different nodes.
topologySpreadConstraints: []

# For the API and the console, never the Paddle port. Let the proxy wait for long polls and pass large bodies.
ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

# Admits only these peers. List the ingress controller and Prometheus under apiFrom.
networkPolicy:
  enabled: false
  apiFrom:
    - podSelector: {}
  paddleFrom:
    - podSelector: {}

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

# These two need the Prometheus Operator. labels are what its selectors look for.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 30s
  # With tls.existingSecret: how Prometheus verifies the certificate.
  tlsConfig: {}
alertRules:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
