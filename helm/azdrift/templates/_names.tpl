{{/* A CronJob's name holds 52 characters. A longer name ends in a hash, so that two never become one. */}}
{{- define "azdrift.shorten" -}}
{{- if gt (len .) 52 }}{{ trunc 43 . | trimSuffix "-" }}-{{ sha256sum . | trunc 8 }}{{ else }}{{ . }}{{ end -}}
{{- end }}

{{- define "azdrift.name" -}}
{{- include "azdrift.shorten" (ternary .Release.Name (print .Release.Name "-azdrift") (contains "azdrift" .Release.Name)) -}}
{{- end }}

{{/* Here and elsewhere, a template about one estate takes (dict "root" $ "estate" ESTATE). */}}
{{- define "azdrift.estateName" -}}
{{- include "azdrift.shorten" (print (include "azdrift.name" .root) "-" .estate.name) -}}
{{- end }}

{{- define "azdrift.tokenSecret" -}}
{{- .Values.apiToken.existingSecret | default (include "azdrift.name" .) -}}
{{- end }}

{{- define "azdrift.selector" -}}
app.kubernetes.io/name: azdrift
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "azdrift.serverSelector" -}}
{{ include "azdrift.selector" . }}
app.kubernetes.io/component: server
{{- end }}

{{- define "azdrift.labels" -}}
{{ include "azdrift.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "azdrift.metadata" -}}
name: {{ include "azdrift.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "azdrift.labels" . | nindent 2 }}
{{- end }}

{{- define "azdrift.monitoringMetadata" -}}
{{ include "azdrift.metadata" . }}
  {{- with .Values.monitoring.release }}
  release: {{ quote . }}
  {{- end }}
  {{- with .Values.monitoring.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "azdrift.pageUrl" -}}
{{- if .Values.monitoring.prometheusRule.pageUrl -}}
{{ trimSuffix "/" .Values.monitoring.prometheusRule.pageUrl }}
{{- else if .Values.ingress.enabled -}}
http{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ .Values.ingress.host }}
{{- else -}}
http://{{ include "azdrift.name" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}
{{- end }}
{{- end }}
