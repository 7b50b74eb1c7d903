{{- $scheme := include "labelmon.scheme" . | upper }}
{{- $token := include "labelmon.tokenSecret" . }}
apiVersion: apps/v1
kind: StatefulSet
{{ include "labelmon.metadata" (list .) }}
spec:
  serviceName: {{ include "labelmon.name" . }}
  replicas: {{ .Values.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "labelmon.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "labelmon.selector" . | nindent 8 }}
      annotations:
        # A changed configuration restarts the pods.
        checksum/config: {{ list .Values.config .Values.secrets $token (include "labelmon.token" .) | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: labelmon
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env: {{ toJson .Values.env }}
          ports:
            - {name: http, containerPort: 9464}
          startupProbe:
            httpGet: {path: /-/healthy, port: http, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /-/healthy, port: http, scheme: {{ $scheme }}}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /-/ready, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/labelmon, readOnly: true}
            - {name: state, mountPath: /var/lib/labelmon}
            - {name: tmp, mountPath: /tmp}
            {{- if $token }}
            - {name: token, mountPath: /run/secrets/labelmon-token, readOnly: true}
            {{- end }}
            {{- $secret := .Values.secrets.files | empty | ternary .Values.secrets.existing (include "labelmon.name" .) }}
            {{- if $secret }}
            - {name: secrets, mountPath: /run/secrets/labelmon, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "labelmon.name" . }}}
        - name: tmp
          emptyDir: {}
        {{- if $token }}
        - name: token
          secret: {secretName: {{ quote $token }}, defaultMode: 288}
        {{- end }}
        {{- if $secret }}
        - name: secrets
          # Mode 0440.
          secret: {secretName: {{ quote $secret }}, defaultMode: 288}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size }}
