{{/* What every pod's spec has, the build check's too. These three take the root context. */}}
{{- define "worldmesh.podSettings" -}}
automountServiceAccountToken: false
# A service named worldmesh-login would set WORLDMESH_LOGIN_PORT and others, which a server may take for its keys.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "worldmesh.containerSettings" -}}
{{- $repository := required "image.repository must name your image" .Values.image.repository -}}
image: {{ print $repository ":" (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
workingDir: /var/lib/worldmesh
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "worldmesh.keysPrefix" -}}
{{ .Values.keys.secretPrefix | default (print .Release.Name "-keys") }}
{{- end }}

{{/* A role's pod. It takes a list of the root context, the role and its values. */}}
{{- define "worldmesh.pod" -}}
{{- $root := index . 0 }}{{ $role := index . 1 }}{{ $own := index . 2 }}{{ $values := $root.Values -}}
{{- $isMaster := eq $role "node-master" }}
{{- $isAdminExposed := include "worldmesh.isAdminExposed" $root }}
{{- $gatewayPort := include "worldmesh.gatewayPort" $root | int }}
{{- $usesStore := has $role (list "node-master" "object-server" "login") }}
{{- $database := required "postgres.secret must name a secret with the database's URL" $values.postgres.secret }}
{{- $keys := include "worldmesh.keysPrefix" $root }}

{{- /* Each is mounted at /etc/worldmesh/NAME. Secrets are 0440, and belong to the fsGroup. */}}
{{- $volumes := dict
  "config" (dict "configMap" (dict "name" (print $root.Release.Name "-config")))
  "keys" (dict "secret" (dict "secretName" (print $keys "-" $role) "defaultMode" 0440)) }}
{{- if and $usesStore $values.postgres.caKey }}
{{- $items := list (dict "key" $values.postgres.caKey "path" "ca.pem") }}
{{- $_ := set $volumes "postgres" (dict "secret" (dict "secretName" $database "items" $items)) }}
{{- end }}
{{- if and $values.tls.secret (has $role (list "gateway" "login")) }}
{{- $_ := set $volumes "tls" (dict "secret" (dict "secretName" $values.tls.secret "defaultMode" 0440)) }}
{{- end }}
{{- /* The cluster has one [tls] section, so the masters' own certificate is at the same path as the public one. */}}
{{- if and $isMaster $values.admin.tlsSecret }}
{{- $_ := set $volumes "tls" (dict "secret" (dict "secretName" $values.admin.tlsSecret "defaultMode" 0440)) }}
{{- end }}
{{- if and $isMaster $values.map.volume }}{{ $_ := set $volumes "map" $values.map.volume }}{{ end }}
{{- if and $isMaster $values.scripts.volume }}{{ $_ := set $volumes "scripts" $values.scripts.volume }}{{ end -}}

metadata:
  labels: {{- include "worldmesh.labels" (list $root $role) | nindent 4 }}
  annotations:
    checksum/config: {{ include (print $root.Template.BasePath "/config.yaml") $root | sha256sum | quote }}
    {{- with $own.podAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  terminationGracePeriodSeconds: {{ $values.terminationGracePeriodSeconds }}
  {{- include "worldmesh.podSettings" $root | nindent 2 }}
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "worldmesh.selector" (list $root $role) | nindent 10 }}
  {{- with pick $own "nodeSelector" "tolerations" "affinity" "priorityClassName" }}{{ toYaml . | nindent 2 }}{{ end }}
  containers:
    - name: {{ $role }}
      {{- include "worldmesh.containerSettings" $root | nindent 6 }}
      args: [{{ $role }}, --config, /etc/worldmesh/config/worldmesh.toml]
      env:
        {{- range $name, $path := dict "POD_IP" "status.podIP" "HOST_IP" "status.hostIP" "POD_NAME" "metadata.name" "NODE_NAME" "spec.nodeName" }}
        - name: {{ $name }}
          valueFrom: {fieldRef: {fieldPath: {{ $path }}}}
        {{- end }}
        - name: WORLDMESH_NETWORK__BIND
          value: $(POD_IP)
        {{- if $isMaster }}
        - name: WORLDMESH_NETWORK__ADMIN_BIND
          value: {{ empty $isAdminExposed | ternary "127.0.0.1" $values.admin.bind | quote }}
        {{- if $values.admin.tlsSecret }}
        # A standby redirects to this name. The kubelet puts it in the pod's /etc/hosts, so the master never finds
        # its predecessor's address in a DNS cache.
        - name: WORLDMESH_NETWORK__ADVERTISE
          value: $(POD_NAME).{{ include "worldmesh.mastersDomain" $root }}
        {{- else if $values.admin.plainHttp }}
        - name: WORLDMESH_NETWORK__PLAIN_HTTP
          value: "true"
        {{- end }}
        # The master tells it to the roles that use the store.
        - name: WORLDMESH_STORE__URL
          valueFrom: {secretKeyRef: {name: {{ quote $database }}, key: {{ quote $values.postgres.key }}}}
        {{- else if eq $role "login" }}
        - name: WORLDMESH_NETWORK__LOGIN_ADDRESS
          value: {{ include "worldmesh.loginAddress" $root | quote }}
        {{- if $own.plainHttp }}
        - name: WORLDMESH_NETWORK__PLAIN_HTTP
          value: "true"
        {{- end }}
        {{- else if eq $role "gateway" }}
        {{- if and (eq $own.expose "LoadBalancer") (not (contains "$(POD_NAME)" $own.publicHost)) }}
        {{- fail "each gateway has a load balancer of its own, so gateway.publicHost must contain $(POD_NAME)" }}
        {{- end }}
        {{- $host := $own.publicHost | default "$(HOST_IP)" }}
        {{- if eq $own.expose "NodePort" }}
        # The StatefulSet numbers its pods from the first node port.
        - name: NODE_PORT
          valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
        - name: WORLDMESH_NETWORK__GATEWAY_ADDRESS
          value: {{ print $host ":$(NODE_PORT)" | quote }}
        {{- else if $own.publicPort }}
        - name: WORLDMESH_NETWORK__GATEWAY_ADDRESS
          value: {{ printf "%s:%d" $host $gatewayPort | quote }}
        {{- else }}
        - name: WORLDMESH_NETWORK__PUBLIC_HOST
          value: {{ quote $host }}
        {{- end }}
        {{- end }}
      ports:
        - {name: metrics, containerPort: {{ $values.ports.metrics }}}
        {{- if $isMaster }}
        - {name: master, containerPort: {{ $values.ports.master }}}
        {{- if $isAdminExposed }}
        - {name: admin, containerPort: {{ $values.ports.admin }}}
        {{- end }}
        {{- else }}
        - {name: link, containerPort: {{ $values.ports.link }}}
        {{- end }}
        {{- if eq $role "login" }}
        - {name: login, containerPort: {{ $values.ports.login }}}
        {{- else if eq $role "gateway" }}
        {{- range list "UDP" "TCP" }}
        - name: clients-{{ lower . }}
          protocol: {{ . }}
          containerPort: {{ $values.ports.gateway }}
          {{- if eq $own.expose "hostPort" }}
          hostPort: {{ $gatewayPort }}
          {{- end }}
        {{- end }}
        {{- end }}
      startupProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 1
        failureThreshold: 120
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 5
        timeoutSeconds: 3
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 2
        failureThreshold: 2
      {{- if eq $role "login" }}
      # The service goes on sending players here for a moment.
      lifecycle:
        preStop: {sleep: {seconds: 3}}
      {{- end }}
      resources: {{ toJson $own.resources }}
      volumeMounts:
        - {name: work, mountPath: /var/lib/worldmesh}
        {{- range $name, $_ := $volumes }}
        - {name: {{ $name }}, mountPath: /etc/worldmesh/{{ $name }}, readOnly: true}
        {{- end }}
  volumes:
    - {name: work, emptyDir: {}}
    {{- range $name, $source := $volumes }}
    - name: {{ $name }}
      {{- toYaml $source | nindent 6 }}
    {{- end }}
{{- end }}
