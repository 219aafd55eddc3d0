{{- if not .Values.tokens.existingSecret }}
{{- $name := include "ballast.tokenSecret" . }}
{{- $present := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {{- include "ballast.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
type: Opaque
data:
  {{- range list "operator-token" "read-only-token" }}
  {{ . }}: {{ get $present . | default (randAlphaNum 48 | b64enc) | quote }}
  {{- end }}
{{- end }}
