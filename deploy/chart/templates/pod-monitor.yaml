{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "worldmesh.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "worldmesh.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - {port: metrics, interval: 15s}
{{- end }}
