{{- if and .Values.mirror.url .Values.mirror.volume }}
{{- fail "set mirror.url or mirror.volume, not both" }}
{{- end }}
{{- /* helm upgrade --reuse-values takes no new default. */}}
{{- $state := .Values.state | default dict }}
{{- if ne (empty $state.store) (empty $state.keySecret) }}
{{- fail "set both state.store and state.keySecret, or neither. The chart makes no key: docs/backup.md says how to" }}
{{- end }}
{{- range $shard := prepend (toStrings .Values.shards) "" }}
{{- $name := printf "lota-operator-%s" $shard | trimSuffix "-" }}
{{- with $.Values }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: lota-operator
spec:
  replicas: {{ int .replicas }}
  {{- if .cache.claimName }}
  # A new pod on another node would wait for ever for a ReadWriteOnce claim.
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  {{- $selector := dict "app.kubernetes.io/name" "lota-operator" "app.kubernetes.io/component" $name }}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "lota.texts" (merge $selector .podLabels) | nindent 8 }}
      {{- with .podAnnotations }}
      annotations:
        {{- include "lota.texts" . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: lota-operator
      # Longer than --shutdown-timeout, so that results are saved before the kill.
      terminationGracePeriodSeconds: {{ add .shutdownTimeoutSeconds 30 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: operator
          image: {{ printf "%s:%v" .image.repository (.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .image.pullPolicy }}
          args:
            - --leader-elect
            - --state-namespace={{ $.Release.Namespace }}
            - --data-dir=/var/cache/lota
            - --workspace-dir=/run/lota/workspaces
            - --sandbox={{ .sandbox }}
            - --default-engine={{ .defaultEngine }}
            - --generate-roles={{ empty .rbac.providers }}
            - --shutdown-timeout={{ int .shutdownTimeoutSeconds }}s
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            {{- with $shard }}
            - --shard={{ . }}
            {{- end }}
            {{- with $state.store }}
            - {{ printf "--state-store=%s" . | quote }}
            - --state-key-file=/etc/lota/state-key/key.txt
            {{- end }}
            {{- with .allowedProviders }}
            - {{ printf "--allowed-providers=%s" (join "," .) | quote }}
            {{- end }}
            {{- if or .mirror.url .mirror.volume }}
            - {{ printf "--provider-mirror=%s" (.mirror.url | default "/mirror") | quote }}
            {{- end }}
            {{- range .extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          # Patient, because busy providers can starve the probe, and a restart interrupts them.
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          resources:
            {{- toYaml .resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: cache, mountPath: /var/cache/lota}
            - {name: workspaces, mountPath: /run/lota}
            - {name: tmp, mountPath: /tmp}
            {{- if $state.keySecret }}
            - {name: state-key, mountPath: /etc/lota/state-key, readOnly: true}
            {{- end }}
            {{- if .mirror.volume }}
            - {name: mirror, mountPath: /mirror, readOnly: true}
            {{- end }}
            {{- with .extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: cache
          {{- with .cache.claimName }}
          persistentVolumeClaim: {claimName: {{ quote . }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: workspaces
          emptyDir: {medium: Memory, sizeLimit: {{ quote .workspaces.sizeLimit }}}
        - name: tmp
          emptyDir: {medium: Memory}
        {{- with $state.keySecret }}
        - name: state-key
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with .mirror.volume }}
        - name: mirror
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- with .extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .nodeSelector }}
      nodeSelector:
        {{- include "lota.texts" . | nindent 8 }}
      {{- end }}
      {{- range $field, $value := pick . "imagePullSecrets" "tolerations" "affinity" "priorityClassName" }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}
