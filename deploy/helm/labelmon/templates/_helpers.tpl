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

{{/* The name of the Secret with the chart's token. Empty if there is none, or the user has set one up. */}}
{{- define "labelmon.tokenSecret" -}}
{{- $token := .Values.token }}
{{- $logins := pick .Values.serviceMonitor.endpoint "authorization" "bearerTokenSecret" "bearerTokenFile" }}
{{- $own := or (dig "http" "bearer_token_file" "" .Values.config) $logins }}
{{- $usual := or $token.existing (and .Values.serviceMonitor.enabled (not $own)) }}
{{- if kindIs "bool" $token.enabled | ternary $token.enabled $usual }}
{{- $token.existing | default (printf "%s-token" (include "labelmon.name" .)) }}
{{- end }}
{{- end }}

{{/* The token that the chart makes, in base64. It is drawn once, and kept in the values for the next call. */}}
{{- define "labelmon.token" -}}
{{- $name := include "labelmon.tokenSecret" . }}
{{- if and $name (not .Values.token.existing) }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace $name | dig "data" "token" "" }}
{{- $_ := set .Values.token "drawn" (.Values.token.drawn | default (randAlphaNum 40 | b64enc)) }}
{{- $kept | default .Values.token.drawn }}
{{- end }}
{{- end }}
