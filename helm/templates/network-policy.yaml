{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "ballast.name" . }}
  labels: {{- include "ballast.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "ballast.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  # A rule with no peers would admit everyone, so an empty list gets no rule.
  ingress:
    {{- with .Values.networkPolicy.apiFrom }}
    - ports: [{port: api}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
    {{- with and (include "ballast.servesPaddle" .) .Values.networkPolicy.paddleFrom }}
    - ports: [{port: paddle}]
      from: {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
