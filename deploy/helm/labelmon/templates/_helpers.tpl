{{/* The name always holds "labelmon": it becomes the `job` label that LabelmonDown looks for. */}}
{{- define "labelmon.name" -}}
{{- $release := .Release.Name | trunc 43 | trimSuffix "-" -}}
{{- contains "labelmon" $release | ternary $release (printf "%s-labelmon" $release) -}}
{{- end }}

{{- define "labelmon.selector" -}}
app.kubernetes.io/name: labelmon
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes a list: the root context, then any further labels. */}}
{{- define "labelmon.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "labelmon.name" $root }}
  namespace: {{ $root.Release.Namespace }}
  labels:
    {{- include "labelmon.selector" $root | nindent 4 }}
    app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
    app.kubernetes.io/managed-by: {{ $root.Release.Service }}
    {{- range compact (rest .) }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{- define "labelmon.scheme" -}}
{{- dig "http" "tls_certfile" "" .Values.config | empty | ternary "http" "https" -}}
{{- end }}
