{{- if not .Values.digestKey.existingSecret }}
{{- $name := include "azdrift.digestKeySecret" . }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace $name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "azdrift.labels" . | nindent 4 }}
data:
  {{ quote .Values.digestKey.key }}: {{ dig "data" .Values.digestKey.key (randAlphaNum 48 | b64enc) $installed | quote }}
{{- end }}
