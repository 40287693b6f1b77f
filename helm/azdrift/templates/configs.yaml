{{- /* Secrets, not ConfigMaps: a state's URI may hold a password or a signature. */}}
{{- $files := dict }}
{{- if eq .Values.mode "cronjob" }}
  {{- $_ := set $files (include "azdrift.name" .) (include "azdrift.serverConfig" .) }}
{{- end }}
{{- range .Values.estates }}
  {{- if not .existingConfigSecret }}
    {{- $scope := dict "root" $ "estate" . }}
    {{- $_ := set $files (include "azdrift.estateName" $scope) (include "azdrift.config" $scope) }}
  {{- end }}
{{- end }}
{{- range $name, $toml := $files }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}.config
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "azdrift.labels" $ | nindent 4 }}
data:
  azdrift.toml: {{ print $toml "\n" | b64enc | quote }}
{{- end }}
