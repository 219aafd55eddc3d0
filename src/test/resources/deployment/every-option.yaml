replicaCount: 3
image:
  tag: "1"
  pullSecrets: [{name: registry}]
postgresql:
  url: jdbc:postgresql://127.0.0.1/ballast
  existingSecret: ballast-database
tls: {existingSecret: ballast-tls}
service:
  annotations: {team: training}
settings:
  ballast: {limits: {body-size: 1KB}}
extraEnv: [{name: TZ, value: UTC}]
podAnnotations: {team: training}
podLabels: {team: training}
priorityClassName: system-cluster-critical
nodeSelector: {pool: control}
tolerations: [{key: control, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: DoesNotExist}]}]
ingress:
  enabled: true
  className: internal
  host: ballast.example
  tlsSecret: ballast-tls
  annotations: {team: training}
networkPolicy: {enabled: true}
podDisruptionBudget: {enabled: true}
serviceMonitor:
  enabled: true
  labels: {release: monitoring}
  tlsConfig: {serverName: ballast}
alertRules: {enabled: true}
dashboard: {enabled: true}
