{{/* Short enough for every suffix that the chart adds. */}}
{{- define "ballast.name" -}}
{{- $chart := .Values.nameOverride | default "ballast" -}}
{{- $usual := ternary .Release.Name (printf "%s-%s" .Release.Name $chart) (contains $chart .Release.Name) -}}
{{- .Values.fullnameOverride | default $usual | trunc 53 | trimSuffix "-" -}}
{{- end }}

{{- define "ballast.selector" -}}
app.kubernetes.io/name: {{ .Values.nameOverride | default "ballast" | trunc 63 | trimSuffix "-" | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ballast.labels" -}}
{{ include "ballast.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{- define "ballast.tokenSecret" -}}
{{- .Values.tokens.existingSecret | default (printf "%s-tokens" (include "ballast.name" .)) -}}
{{- end }}

{{- define "ballast.claim" -}}
{{- .Values.persistence.existingClaim | default (printf "%s-data" (include "ballast.name" .)) -}}
{{- end }}

{{/* Not empty on H2, and during a move from it. */}}
{{- define "ballast.hasVolume" -}}
{{- if or (not .Values.postgresql.url) (eq (.Values.postgresql.h2Store | default "") "move") }}true{{ end -}}
{{- end }}

{{/* A pod on PostgreSQL has no volume, so the server cannot see for itself that a store was left behind. */}}
{{- define "ballast.refuseUnmovedStore" -}}
{{- if and .Values.postgresql.url (not .Values.postgresql.h2Store) }}
{{- $claim := include "ballast.claim" . }}
{{- /* Even an empty list is an object, so no answer at all means that the chart is only being rendered. */}}
{{- if not (lookup "v1" "PersistentVolumeClaim" .Release.Namespace "") }}
{{- fail (printf "the chart is being rendered without a cluster, as by Argo CD, and cannot see whether the volume %s holds an H2 store; set postgresql.h2Store to move, or to leave if no store is left to move" $claim) }}
{{- end }}
{{- $running := lookup "apps/v1" "Deployment" .Release.Namespace (include "ballast.name" .) }}
{{- if and (not (contains "SPRING_DATASOURCE_URL" (toJson $running.spec))) (lookup "v1" "PersistentVolumeClaim" .Release.Namespace $claim) }}
{{- fail (printf "the volume %s may hold an H2 store; set postgresql.h2Store to move, or to leave to start without its jobs" $claim) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "ballast.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end }}

{{- define "ballast.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if include "ballast.hasVolume" . }}
- {name: data, mountPath: /data}
{{- end }}
{{- if .Values.tls.existingSecret }}
- {name: tls, mountPath: /tls, readOnly: true}
{{- end }}
{{- with .Values.extraVolumeMounts }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "ballast.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "ballast.serviceAccount" -}}
{{- (.Values.serviceAccount).name | default (ternary "" (include "ballast.name" .) (not (.Values.serviceAccount).create)) -}}
{{- end }}

{{/* Empty when the Paddle port is off. */}}
{{- define "ballast.servesPaddle" -}}
{{- if gt (int .Values.service.paddlePort) 0 }}true{{ end -}}
{{- end }}

{{- define "ballast.scheme" -}}
{{- if .Values.tls.existingSecret }}https{{ else }}http{{ end -}}
{{- end }}

{{- define "ballast.env" -}}
- name: JDK_JAVA_OPTIONS
  value: {{ .Values.javaOptions | quote }}
- name: SERVER_ADDRESS
  value: 0.0.0.0
- name: SERVER_PORT
  value: "8080"
- name: BALLAST_PADDLE_PORT
  value: {{ include "ballast.servesPaddle" . | empty | ternary "-1" "8090" | quote }}
- name: BALLAST_SECURITY_OPERATOR_TOKEN
  valueFrom:
    secretKeyRef:
      name: {{ include "ballast.tokenSecret" . }}
      key: operator-token
- name: BALLAST_SECURITY_READ_ONLY_TOKEN
  valueFrom:
    secretKeyRef:
      name: {{ include "ballast.tokenSecret" . }}
      key: read-only-token
{{- if .Values.postgresql.url }}
- name: SPRING_DATASOURCE_URL
  value: {{ .Values.postgresql.url | quote }}
- name: SPRING_DATASOURCE_USERNAME
  value: {{ .Values.postgresql.username | quote }}
{{- with .Values.postgresql.existingSecret }}
- name: SPRING_DATASOURCE_PASSWORD
  valueFrom:
    secretKeyRef:
      name: {{ . }}
      key: {{ $.Values.postgresql.passwordKey | quote }}
{{- end }}
{{- end }}
{{- if include "ballast.hasVolume" . }}
- name: BALLAST_DATA_DIR
  value: /data
{{- end }}
{{- if .Values.tls.existingSecret }}
- name: SERVER_SSL_BUNDLE
  value: ballast
- name: SPRING_SSL_BUNDLE_PEM_BALLAST_KEYSTORE_CERTIFICATE
  value: /tls/tls.crt
- name: SPRING_SSL_BUNDLE_PEM_BALLAST_KEYSTORE_PRIVATEKEY
  value: /tls/tls.key
- name: SPRING_SSL_BUNDLE_PEM_BALLAST_RELOADONUPDATE
  value: "true"
{{- end }}
{{- with .Values.settings }}
- name: SPRING_APPLICATION_JSON
  value: {{ toJson . | quote }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}
