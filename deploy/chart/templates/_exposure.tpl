{{/* Fails for values that a server would refuse, or that would send the token or passwords in the clear by oversight. */}}
{{- define "worldmesh.checkExposure" -}}
{{- $admin := .Values.admin }}{{ $login := .Values.login }}{{ $config := .Values.config }}

{{- /* worldmesh.toml goes to every pod, and these keys differ by role. */}}
{{- range $key, $instead := dict
  "plain_http" "admin.plainHttp or login.plainHttp"
  "admin_bind" "admin.bind, with admin.tlsSecret or admin.plainHttp"
  "gateway_address" "gateway.publicHost and gateway.publicPort"
  "login_address" "login.publicHost and login.publicPort" }}
{{- if hasKey (dig "network" dict $config) $key }}
{{- fail (printf "the chart sets config.network.%s for each role: use %s" $key $instead) }}
{{- end }}
{{- end }}

{{- if and $admin.tlsSecret $admin.plainHttp }}
{{- fail "admin.tlsSecret and admin.plainHttp exclude each other: the admin endpoint speaks HTTPS or plain HTTP" }}
{{- end }}
{{- if and $admin.tlsSecret (not .Values.tls.secret) }}
{{- fail "admin.tlsSecret needs tls.secret too, since masters pass their [tls] section on to gateways and login servers" }}
{{- end }}

{{- if and $login.replicas (not $login.plainHttp) }}
{{- if int (dig "login" "proxies" 0 $config) }}
{{- if ne $login.service.type "ClusterIP" }}
{{- fail (printf "with config.login.proxies, login servers speak plain HTTP, and a %s service lets players pass the proxy by: set login.service.type to ClusterIP, or login.plainHttp if only the proxy can reach the service" $login.service.type) }}
{{- end }}
{{- else if not (or .Values.tls.secret (dig "tls" "certificate" "" $config)) }}
{{- fail "passwords would travel in plain HTTP: set tls.secret, or config.login.proxies if a proxy ends TLS, or login.plainHttp if the network protects them" }}
{{- end }}
{{- end }}
{{- end }}

{{/* Not empty if other pods can reach the admin endpoint. */}}
{{- define "worldmesh.isAdminExposed" -}}
{{- if or .Values.admin.tlsSecret .Values.admin.plainHttp }}true{{ end }}
{{- end }}

{{/* The full name of the masters' service. Each pod of their StatefulSet has a name under it. */}}
{{- define "worldmesh.mastersDomain" -}}
{{ .Release.Name }}-node-master.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain | default "cluster.local" }}
{{- end }}

{{/* The port at which clients dial every gateway, or with NodePort the first gateway. */}}
{{- define "worldmesh.gatewayPort" -}}
{{- $gateway := .Values.gateway }}
{{- $port := $gateway.publicPort | default (eq $gateway.expose "NodePort" | ternary 30700 .Values.ports.gateway) | int }}
{{- if and (eq $gateway.expose "NodePort") (gt (add $port $gateway.replicas) 65536) }}
{{- fail "gateway.publicPort leaves no node port for the last gateway" }}
{{- end }}
{{- $port }}
{{- end }}

{{- define "worldmesh.loginServicePort" -}}
{{ .Values.login.service.port | default (empty .Values.tls.secret | ternary 80 443) }}
{{- end }}

{{/* The HOST:PORT at which players sign in. */}}
{{- define "worldmesh.loginAddress" -}}
{{- $login := .Values.login }}
{{- $host := required "login.publicHost must be the name at which players sign in" $login.publicHost }}
{{- $port := include "worldmesh.loginServicePort" . }}
{{- if int (dig "login" "proxies" 0 .Values.config) }}
{{- $port = 443 }}
{{- else if eq $login.service.type "NodePort" }}
{{- $port = $login.service.nodePort | default $port }}
{{- end }}
{{- contains ":" $host | ternary (printf "[%s]" $host) $host }}:{{ $login.publicPort | default $port }}
{{- end }}
