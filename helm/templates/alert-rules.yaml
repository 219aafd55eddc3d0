{{- if .Values.alertRules.enabled }}
{{- /* The Prometheus Operator names a ServiceMonitor's scrape job after the Service. */}}
{{- $thisRelease := printf "{namespace=%q, job=%q" .Release.Namespace (include "ballast.name" .) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "ballast.name" . }}
  labels: {{- merge (include "ballast.labels" . | fromYaml) .Values.alertRules.labels | toYaml | nindent 4 }}
spec: {{- .Files.Get "files/alerts.yaml" | replace "{job=\"ballast\"" $thisRelease | nindent 2 }}
{{- end }}
