{{- if .Values.buildCheck.enabled }}
{{- $name := print .Release.Name "-build-check" }}
{{- $own := .Values.buildCheck }}

{{- /* Its own app.kubernetes.io/name keeps it out of every selector of the chart. */}}
{{- $labels := include "worldmesh.labels" (list . "build-check") | fromYaml }}
{{- $_ := set $labels "app.kubernetes.io/name" "worldmesh-build-check" }}

{{- /*
The masters that run may listen on another port than the new values give, and their service still says which. After an
upgrade that stopped halfway, the leader may be on either. `helm template` finds no service.
*/}}
{{- $service := print .Release.Name "-node-master" }}
{{- $ports := list (int .Values.ports.master) }}
{{- range lookup "v1" "Service" .Release.Namespace $service | dig "spec" "ports" list }}
{{- if eq .name "master" }}{{ $ports = prepend $ports (int .port) }}{{ end }}
{{- end }}
{{- $masters := list }}
{{- range uniq $ports }}
{{- $masters = append $masters (printf "%s.%s.svc:%d" $service $.Release.Namespace .) }}
{{- end }}

{{- /* It runs where a master may. A master's affinity to other pods could leave it no machine, so that is left out. */}}
{{- $placement := pick .Values.nodeMaster "nodeSelector" "tolerations" "priorityClassName" }}
{{- with dig "affinity" "nodeAffinity" dict .Values.nodeMaster }}
{{- $_ := set $placement "affinity" (dict "nodeAffinity" .) }}
{{- end }}
---
# The release's own ConfigMap is still the old one while a hook runs. The new build must be able to read the new one.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data: {{- (include (print .Template.BasePath "/config.yaml") . | fromYaml).data | toYaml | nindent 2 }}
---
# A StatefulSet stops a pod before it starts the successor, so a build that does not fit must be refused before that.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
  annotations:
    helm.sh/hook: pre-upgrade
    # One that has failed stays until the next upgrade, for its log.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  # There is no activeDeadlineSeconds, which would delete the pod. The command gives up by itself.
  backoffLimit: 0
  template:
    metadata:
      labels: {{- toYaml $labels | nindent 8 }}
      annotations: {{ toJson $own.podAnnotations }}
    spec:
      restartPolicy: Never
      {{- include "worldmesh.podSettings" . | nindent 6 }}
      {{- with $placement }}{{ toYaml . | nindent 6 }}{{ end }}
      containers:
        - name: build-check
          {{- include "worldmesh.containerSettings" . | nindent 10 }}
          args: [build, check, --config, /etc/worldmesh/config/worldmesh.toml]
          env:
            - name: WORLDMESH_NETWORK__MASTER
              value: {{ join "," $masters | quote }}
          resources: {{ toJson $own.resources }}
          volumeMounts:
            - {name: work, mountPath: /var/lib/worldmesh}
            - {name: config, mountPath: /etc/worldmesh/config, readOnly: true}
            - {name: keys, mountPath: /etc/worldmesh/keys, readOnly: true}
      volumes:
        - {name: work, emptyDir: {}}
        - name: config
          configMap: {name: {{ $name }}}
        - name: keys
          secret: {secretName: {{ include "worldmesh.keysPrefix" . }}-node-master, defaultMode: {{ 0440 }}}
{{- end }}
