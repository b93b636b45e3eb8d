# Headless: a process that joins tries each master's address until it finds the leader.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-node-master
  labels: {{- include "worldmesh.labels" (list . "node-master") | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "worldmesh.selector" (list . "node-master") | nindent 4 }}
  ports:
    - {name: master, port: {{ .Values.ports.master }}}
    {{- if include "worldmesh.isAdminExposed" . }}
    - {name: admin, port: {{ .Values.ports.admin }}}
    {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-gateway
  labels: {{- include "worldmesh.labels" (list . "gateway") | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "worldmesh.selector" (list . "gateway") | nindent 4 }}

{{- if ne .Values.gateway.expose "hostPort" }}
{{- $isNodePort := eq .Values.gateway.expose "NodePort" }}
{{- $port := include "worldmesh.gatewayPort" . | int }}
{{- range until (int .Values.gateway.replicas) }}
{{- $ordinal := add . ($isNodePort | ternary $port 0) }}
{{- $pod := printf "%s-gateway-%d" $.Release.Name $ordinal }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $pod }}
  labels: {{- include "worldmesh.labels" (list $ "gateway") | nindent 4 }}
  annotations: {{ toJson $.Values.gateway.serviceAnnotations | replace "$(POD_NAME)" $pod }}
spec:
  type: {{ $.Values.gateway.expose }}
  # Limits count by the client's address, which this keeps.
  externalTrafficPolicy: Local
  # A draining gateway is not ready, and must still hear its clients.
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: {{ $pod }}
  ports:
    {{- range list "UDP" "TCP" }}
    - name: clients-{{ lower . }}
      protocol: {{ . }}
      targetPort: {{ $.Values.ports.gateway }}
      {{- if $isNodePort }}
      port: {{ $.Values.ports.gateway }}
      nodePort: {{ $ordinal }}
      {{- else }}
      port: {{ $port }}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}

{{- if .Values.login.replicas }}
{{- $service := .Values.login.service }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-login
  labels: {{- include "worldmesh.labels" (list . "login") | nindent 4 }}
  annotations: {{ toJson $service.annotations }}
spec:
  type: {{ $service.type }}
  {{- if ne $service.type "ClusterIP" }}
  externalTrafficPolicy: Local
  {{- end }}
  selector: {{- include "worldmesh.selector" (list . "login") | nindent 4 }}
  ports:
    - name: login
      port: {{ include "worldmesh.loginServicePort" . }}
      targetPort: login
      {{- if and $service.nodePort (ne $service.type "ClusterIP") }}
      nodePort: {{ $service.nodePort }}
      {{- end }}
{{- end }}
