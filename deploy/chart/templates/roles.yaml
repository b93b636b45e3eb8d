{{- include "worldmesh.checkExposure" . }}
{{- range $role, $own := include "worldmesh.roles" . | fromYaml }}
{{- /*
Clients dial each gateway by itself, so it needs a lasting name, and its port before a successor can start.
With HTTPS each master needs a name too, since a standby redirects to the leader and no certificate covers a pod's address.
*/}}
{{- $hasNames := or (eq $role "gateway") (and (eq $role "node-master") (not (empty $.Values.admin.tlsSecret))) }}
---
apiVersion: apps/v1
kind: {{ $hasNames | ternary "StatefulSet" "Deployment" }}
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels: {{- include "worldmesh.labels" (list $ $role) | nindent 4 }}
spec:
  {{- if not (dig "autoscaling" "enabled" false $own) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  {{- if $hasNames }}
  serviceName: {{ $.Release.Name }}-{{ $role }}
  podManagementPolicy: Parallel
  {{- if eq (dig "expose" "" $own) "NodePort" }}
  # Pods share one template, so a gateway can learn its node port only from its number.
  ordinals: {start: {{ include "worldmesh.gatewayPort" $ }}}
  {{- end }}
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
