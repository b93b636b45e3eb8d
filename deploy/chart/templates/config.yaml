{{/* Dotted keys with JSON values, since toToml would write each whole number as a float. */}}
{{- define "worldmesh.toml" -}}
{{- $prefix := first . -}}
{{- range $name, $value := last . }}
{{- $key := print $prefix (regexMatch "^[A-Za-z0-9_-]+$" $name | ternary $name (toJson $name)) }}
{{- if kindIs "map" $value }}{{ include "worldmesh.toml" (list (print $key ".") $value) }}
{{- else }}
{{ $key }} = {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{- $ports := .Values.ports }}
{{- $masters := print .Release.Name "-node-master" }}
{{- $inNamespace := print $masters "." .Release.Namespace }}
{{- $names := list $masters $inNamespace (print $inNamespace ".svc") (include "worldmesh.mastersDomain" .) }}
{{- $hosts := concat $names (dig "network" "admin_hosts" list .Values.config) }}
{{- $own := dict "network" (dict
  "keys" "/etc/worldmesh/keys" "master" (printf "%s.svc:%d" $inNamespace (int $ports.master)) "admin_hosts" $hosts
  "master_port" $ports.master "admin_port" $ports.admin "link_port" $ports.link "metrics_port" $ports.metrics
  "login_port" $ports.login "gateway_port" $ports.gateway) }}
{{- if .Values.map.volume }}
{{- $_ := set $own "world" (dict "map" (print "/etc/worldmesh/map/" (required "map.volume needs map.file" .Values.map.file))) }}
{{- else if .Values.map.file }}
{{- fail "map.file needs map.volume. For a map in the image, set config.world.map" }}
{{- end }}
{{- if .Values.scripts.volume }}
{{- $_ := set $own "game" (dict "scripts" "/etc/worldmesh/scripts") }}
{{- end }}
{{- if .Values.tls.secret }}
{{- $_ := set $own "tls" (dict "certificate" "/etc/worldmesh/tls/tls.crt" "key" "/etc/worldmesh/tls/tls.key") }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  labels: {{- include "worldmesh.labels" . | nindent 4 }}
data:
  worldmesh.toml: |
    {{- include "worldmesh.toml" (list "" (mergeOverwrite (deepCopy .Values.config) $own)) | trim | nindent 4 }}
