{{- if eq .Values.mode "cronjob" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "azdrift.metadata" . | nindent 2 }}
{{- end }}
{{- range $estate := .Values.estates }}
{{- if not .existingServiceAccount }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "azdrift.estateName" (dict "root" $ "estate" .) }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "azdrift.labels" $ | nindent 4 }}
  {{- with .clientId }}
  annotations:
    azure.workload.identity/client-id: {{ quote . }}
    {{- with $estate.tenantId }}
    azure.workload.identity/tenant-id: {{ quote . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
