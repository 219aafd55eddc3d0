{{- if not .Values.tokens.existingSecret }}
{{- /* Even an empty list of Secrets is an object, so no answer at all means that the chart is only being rendered. */}}
{{- if not (lookup "v1" "Secret" .Release.Namespace "") }}
{{- fail "the chart is being rendered without a cluster, as by Argo CD or helm template, where it would make new tokens each time and lock their holders out; create a Secret with the keys operator-token and read-only-token, and name it in tokens.existingSecret" }}
{{- end }}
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
