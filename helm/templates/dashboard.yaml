{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "ballast.name" . }}-dashboard
  labels: {{- merge (include "ballast.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  ballast.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
