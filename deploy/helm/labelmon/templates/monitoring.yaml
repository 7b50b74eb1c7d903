{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "labelmon.metadata" (list . .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "labelmon.selector" . | nindent 6 }}
  {{- $endpoint := dict "port" "http" "scheme" (include "labelmon.scheme" .) }}
  {{- with include "labelmon.tokenSecret" . }}
  {{- $_ := set $endpoint "authorization" (dict "credentials" (dict "name" . "key" "token")) }}
  {{- end }}
  {{- $endpoint = mergeOverwrite $endpoint .Values.serviceMonitor.endpoint }}
  {{- with .Values.serviceMonitor.statusPage }}
  {{- $link := dict "targetLabel" "status_page" "replacement" . }}
  {{- $_ := set $endpoint "relabelings" (append ($endpoint.relabelings | default list) $link) }}
  {{- end }}
  endpoints:
    {{- list $endpoint | toYaml | nindent 4 }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "labelmon.metadata" (list . .Values.prometheusRule.labels) }}
spec:
  {{- .Files.Get "files/rules.yml" | replace "docs/runbooks.md" .Values.prometheusRule.runbooks | fromYaml | toYaml | nindent 2 }}
{{- end }}
