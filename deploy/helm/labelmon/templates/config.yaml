{{- $config := deepCopy .Values.config }}
{{- if include "labelmon.tokenSecret" . }}
{{- $config = mergeOverwrite $config (dict "http" (dict "bearer_token_file" "/run/secrets/labelmon-token/token")) }}
{{- end }}
{{- $config = toYaml $config }}
{{- if regexMatch "(?m)^[ -]*(sasl_password|ssl_password|bearer_token):" $config }}
{{- fail "config would put a secret into a ConfigMap: add it under secrets, and use the setting that ends in _file" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
{{ include "labelmon.metadata" (list .) }}
data:
  config.yaml: |
    {{- $config | nindent 4 }}
{{- with .Values.secrets.files }}
{{- if $.Values.secrets.existing }}
{{- fail "give secrets.existing or secrets.files, not both" }}
{{- end }}
---
apiVersion: v1
kind: Secret
{{ include "labelmon.metadata" (list $) }}
data:
  {{- range $name, $content := . }}
  {{ quote $name }}: {{ toString $content | b64enc | quote }}
  {{- end }}
{{- end }}
