{{- $scaling := .Values.node.autoscaling }}
{{- if $scaling.enabled }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}-node
  labels: {{- include "worldmesh.labels" (list . "node") | nindent 4 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ .Release.Name }}-node}
  minReplicas: {{ $scaling.minReplicas }}
  maxReplicas: {{ $scaling.maxReplicas }}
  metrics:
    - type: External
      external:
        metric:
          name: worldmesh_cluster_nodes_wanted
          selector: {matchLabels: {{ toJson $scaling.matchLabels }}}
        target: {type: AverageValue, averageValue: "1"}
  behavior:
    scaleDown:
      policies:
        - {type: Pods, value: 1, periodSeconds: 60}
{{- end }}
