{{- if not .Values.apiToken.existingSecret }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace (include "azdrift.tokenSecret" .) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "azdrift.metadata" . | nindent 2 }}
data:
  {{- range $key := list .Values.apiToken.key .Values.apiToken.readKey }}
  {{ quote $key }}: {{ dig "data" $key (randAlphaNum 40 | b64enc) $installed | quote }}
  {{- end }}
{{- end }}
