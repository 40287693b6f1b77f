{{- range .Values.estates }}
{{- if (.git).modules }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "azdrift.estateName" (dict "root" $ "estate" .) }}.modules
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "azdrift.labels" $ | nindent 4 }}
data:
  {{- ($.Files.Glob "files/modules/*").AsConfig | nindent 2 }}
{{- end }}
{{- end }}
