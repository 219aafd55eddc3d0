# More than one needs postgresql.url.
replicaCount: 1

image:
  # Build it from the Dockerfile, and push it to a registry that the cluster can reach.
  repository: ballast
  # The chart's appVersion when empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

tokens:
  # A Secret with the keys operator-token and read-only-token. When empty, the chart makes one and keeps its tokens
  # across upgrades. Tools that only render the chart, as Argo CD does, cannot keep them and must set this.
  existingSecret: ""

postgresql:
  # jdbc:postgresql://host:5432/database. When empty, Ballast keeps an H2 store on a volume.
  url: ""
  username: ballast
  # The Secret that holds the password, and its key there.
  existingSecret: ""
  passwordKey: password

# The volume of the H2 store. It outlives `helm uninstall`.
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
  paddlePort: 8090
  annotations: {}

# Any setting of application.yml, such as {ballast: {limits: {waiters: 5000}}}.
settings: {}
# Entries for the container's env, for settings that come from a Secret.
extraEnv: []
javaOptions: -XX:MaxRAMPercentage=70 -XX:+UseG1GC -XX:+ExitOnOutOfMemoryError

# No CPU limit: planning is short and uses every core that it gets.
resources:
  requests:
    cpu: "1"
    memory: 2Gi
  limits:
    memory: 2Gi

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
