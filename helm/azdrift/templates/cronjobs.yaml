{{- if eq .Values.mode "cronjob" }}
{{- range .Values.estates }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ include "azdrift.estateName" (dict "root" $ "estate" .) }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "azdrift.labels" $ | nindent 4 }}
spec:
  schedule: {{ .schedule | default "@hourly" | quote }}
  timeZone: {{ .timeZone | default "UTC" | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: {{ int $.Values.scan.backoffLimit }}
      activeDeadlineSeconds: {{ int $.Values.scan.activeDeadlineSeconds }}
      template:
        {{- /* Findings and gaps have alerts. The Job fails only if the scan could not run or be stored. */}}
        {{- $args := list "scan" "--estate" .name "--as-owner" "--fail-on" "never" "--allow-gaps" }}
        {{- include "azdrift.pod" (dict "root" $ "estate" . "component" "scan" "args" $args "resources" $.Values.scan.resources) | nindent 8 }}
{{- end }}
{{- end }}
