{{- with include "labelmon.token" . }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "labelmon.tokenSecret" $ }}
  namespace: {{ $.Release.Namespace }}
  labels:
    {{- include "labelmon.selector" $ | nindent 4 }}
data:
  token: {{ quote . }}
{{- end }}
