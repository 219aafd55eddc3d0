{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "ballast.name" . }}
  labels: {{- merge (include "ballast.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "ballast.selector" . | nindent 6 }}
  endpoints:
    - port: api
      path: /actuator/prometheus
      scheme: {{ include "ballast.scheme" . }}
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials:
          name: {{ include "ballast.tokenSecret" . }}
          key: read-only-token
      {{- with .Values.serviceMonitor.tlsConfig }}
      tlsConfig: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
