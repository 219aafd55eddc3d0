apiVersion: v1
kind: Service
metadata:
  name: {{ include "ballast.name" . }}
  labels: {{- include "ballast.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "ballast.selector" . | nindent 4 }}
  ports:
    - name: api
      port: {{ .Values.service.port }}
      targetPort: api
      appProtocol: {{ include "ballast.scheme" . }}
    {{- if include "ballast.servesPaddle" . }}
    - name: paddle
      port: {{ .Values.service.paddlePort }}
      targetPort: paddle
      appProtocol: http
    {{- end }}
