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
    - {name: admin, port: {{ .Values.ports.admin }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-gateway
  labels: {{- include "worldmesh.labels" (list . "gateway") | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "worldmesh.selector" (list . "gateway") | nindent 4 }}

{{- if eq .Values.gateway.expose "LoadBalancer" }}
{{- range until (int .Values.gateway.replicas) }}
{{- $pod := printf "%s-gateway-%d" $.Release.Name . }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $pod }}
  labels: {{- include "worldmesh.labels" (list $ "gateway") | nindent 4 }}
  annotations: {{ toJson $.Values.gateway.serviceAnnotations | replace "$(POD_NAME)" $pod }}
spec:
  type: LoadBalancer
  # Limits count by the client's address, which this keeps.
  externalTrafficPolicy: Local
  # A draining gateway is not ready, and must still hear its clients.
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: {{ $pod }}
  ports:
    - {name: clients-udp, protocol: UDP, port: {{ $.Values.ports.gateway }}}
    - {name: clients-tcp, protocol: TCP, port: {{ $.Values.ports.gateway }}}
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
    - {name: login, port: {{ $service.port | default (empty .Values.tls.secret | ternary 80 443) }}, targetPort: login}
{{- end }}
