{{- include "ballast.refuseUnmovedStore" . }}
{{- $h2 := not (empty (include "ballast.hasVolume" .)) }}
{{- $moves := and $h2 .Values.postgresql.url }}
{{- if and $moves (gt (int .Values.replicaCount) 1) }}
{{- fail "one pod moves the store; set replicaCount=1 for this upgrade, and raise it when you clear postgresql.h2Store" }}
{{- end }}
{{- if and $h2 (gt (int .Values.replicaCount) 1) }}
{{- fail (printf "replicaCount is %d, but only one server can open an H2 store; set postgresql.url, or replicaCount=1" (int .Values.replicaCount)) }}
{{- end }}
{{- $scheme := include "ballast.scheme" . | upper }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "ballast.name" . }}
  labels: {{- include "ballast.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    {{- if $h2 }}
    # The old pod must let go of the store before the new one opens it.
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
    {{- end }}
  selector:
    matchLabels: {{- include "ballast.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "ballast.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- with include "ballast.serviceAccount" . }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      automountServiceAccountToken: false
      # A Service named ballast-paddle would otherwise set BALLAST_PADDLE_PORT to a URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- if or .Values.initContainers .Values.sidecars $moves }}
      initContainers:
        {{- with .Values.initContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- /* With this policy they start before the server, and are stopped only once it has drained and ended. */}}
        {{- range .Values.sidecars }}
        - {{- merge (dict "restartPolicy" "Always") . | toYaml | nindent 10 }}
        {{- end }}
        {{- if $moves }}
        - name: move-store
          image: {{ include "ballast.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [move-store, --data-dir, /data]
          env: {{- include "ballast.env" . | nindent 12 }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- include "ballast.containerSecurity" . | nindent 12 }}
          volumeMounts: {{- include "ballast.mounts" . | nindent 12 }}
        {{- end }}
      {{- end }}
      containers:
        - name: ballast
          image: {{ include "ballast.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          env: {{- include "ballast.env" . | nindent 12 }}
          ports:
            - name: api
              containerPort: 8080
            {{- if include "ballast.servesPaddle" . }}
            - name: paddle
              containerPort: 8090
            {{- end }}
          startupProbe:
            httpGet: {path: /actuator/health/liveness, port: api, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          # Liveness leaves the database out, so that its outage restarts nothing.
          livenessProbe:
            httpGet: {path: /actuator/health/liveness, port: api, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /actuator/health/readiness, port: api, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 3
          {{- if not $h2 }}
          # Keeps serving until the Service has stopped sending requests here.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- include "ballast.containerSecurity" . | nindent 12 }}
          volumeMounts: {{- include "ballast.mounts" . | nindent 12 }}
      volumes:
        - name: tmp
          emptyDir: {}
        {{- if $h2 }}
        - name: data
          persistentVolumeClaim:
            claimName: {{ include "ballast.claim" . }}
        {{- end }}
        {{- with .Values.tls.existingSecret }}
        - name: tls
          secret:
            secretName: {{ . }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- $overNodes := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" }}
      {{- with .Values.topologySpreadConstraints | default (ternary list (list $overNodes) $h2) }}
      topologySpreadConstraints:
        {{- range . }}
        - {{- omit . "labelSelector" | toYaml | nindent 10 }}
          labelSelector: {{- .labelSelector | default (dict "matchLabels" (include "ballast.selector" $ | fromYaml)) | toYaml | nindent 12 }}
        {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
