nameOverride: control
fullnameOverride: balancer
replicaCount: 3
image:
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
postgresql:
  url: jdbc:postgresql://postgres/ballast?sslmode=verify-full&sslrootcert=/ca/ca.crt
service: {paddlePort: -1}
networkPolicy: {enabled: true}
serviceAccount:
  create: true
  annotations: {team: training}
extraVolumes: [{name: ca, secret: {secretName: database-ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca, readOnly: true}]
initContainers:
  - name: prepare
    image: tools
    securityContext: &restricted {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
sidecars: [{name: proxy, image: proxy, securityContext: *restricted}]
topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}
