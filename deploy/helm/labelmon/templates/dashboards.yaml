{{- if .Values.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "labelmon.name" . }}-dashboards
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "labelmon.selector" . | nindent 4 }}
    {{- toYaml .Values.dashboards.labels | nindent 4 }}
data:
  {{- range $path, $content := .Files.Glob "files/dashboards/*.json" }}
  labelmon-{{ base $path }}: {{ toString $content | fromJson | toJson | quote }}
  {{- end }}
{{- end }}
