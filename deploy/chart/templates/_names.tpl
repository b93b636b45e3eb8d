{{/* The roles that this release runs, as YAML: each command's name, with its values. */}}
{{- define "worldmesh.roles" -}}
{{- $roles := dict "node-master" .Values.nodeMaster "node" .Values.node "object-server" .Values.objectServer "gateway" .Values.gateway -}}
{{- if .Values.login.replicas }}{{ $_ := set $roles "login" .Values.login }}{{ end -}}
{{- if .Values.mapServer.replicas }}{{ $_ := set $roles "map-server" .Values.mapServer }}{{ end -}}
{{ toYaml $roles }}
{{- end }}

{{/* These two take the root context, or a list of it and a role. */}}
{{- define "worldmesh.selector" -}}
{{- $words := kindIs "slice" . | ternary . (list .) -}}
app.kubernetes.io/name: worldmesh
app.kubernetes.io/instance: {{ (first $words).Release.Name | quote }}
{{- range rest $words }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "worldmesh.labels" -}}
{{- $root := kindIs "slice" . | ternary . (list .) | first -}}
{{ include "worldmesh.selector" . }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
helm.sh/chart: {{ $root.Chart.Name }}-{{ $root.Chart.Version }}
{{- end }}
