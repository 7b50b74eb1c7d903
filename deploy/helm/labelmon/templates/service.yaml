apiVersion: v1
kind: Service
{{ include "labelmon.metadata" (list .) }}
spec:
  clusterIP: None
  selector:
    {{- include "labelmon.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9464, targetPort: http}
