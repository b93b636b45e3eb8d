{{- range $role, $own := include "worldmesh.roles" . | fromYaml }}
---
apiVersion: apps/v1
{{- /* Clients dial each gateway by itself, so it needs a lasting name, and its port before a successor can start. */}}
kind: {{ eq $role "gateway" | ternary "StatefulSet" "Deployment" }}
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels: {{- include "worldmesh.labels" (list $ $role) | nindent 4 }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $own) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  {{- if eq $role "gateway" }}
  serviceName: {{ $.Release.Name }}-gateway
  podManagementPolicy: Parallel
  {{- else }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  {{- end }}
  selector:
    matchLabels: {{- include "worldmesh.selector" (list $ $role) | nindent 6 }}
  template: {{- include "worldmesh.pod" (list $ $role $own) | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels: {{- include "worldmesh.labels" (list $ $role) | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "worldmesh.selector" (list $ $role) | nindent 6 }}
{{- end }}
