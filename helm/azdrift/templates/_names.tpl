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

{{- define "azdrift.digestKeySecret" -}}
{{- .Values.digestKey.existingSecret | default (print (include "azdrift.name" .) ".digest-key") -}}
{{- end }}

{{- define "azdrift.selector" -}}
app.kubernetes.io/name: azdrift
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "azdrift.serverSelector" -}}
{{ include "azdrift.selector" . }}
app.kubernetes.io/component: server
{{- end }}

{{/* Takes root, and the labels that one object has more. Where two have one key, the chart's own wins, then these. */}}
{{- define "azdrift.labelsWith" -}}
{{- $own := include "azdrift.selector" .root | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/version" .root.Chart.AppVersion }}
{{- $_ := set $own "app.kubernetes.io/managed-by" .root.Release.Service }}
{{- merge $own .more .root.Values.commonLabels | toYaml }}
{{- end }}

{{- define "azdrift.labels" -}}
{{ include "azdrift.labelsWith" (dict "root" . "more" dict) }}
{{- end }}

{{- define "azdrift.metadataWith" -}}
name: {{ include "azdrift.name" .root }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "azdrift.labelsWith" . | nindent 2 }}
{{- end }}

{{- define "azdrift.metadata" -}}
{{ include "azdrift.metadataWith" (dict "root" . "more" dict) }}
{{- end }}

{{- define "azdrift.monitoringMetadata" -}}
{{- $more := deepCopy .Values.monitoring.labels }}
{{- with .Values.monitoring.release }}
  {{- $_ := set $more "release" . }}
{{- end }}
{{- include "azdrift.metadataWith" (dict "root" . "more" $more) }}
{{- end }}

{{- define "azdrift.image" -}}
{{- with .Values.image -}}
{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/* Empty, or a path with no slash at its end. */}}
{{- define "azdrift.pathPrefix" -}}
{{- if .Values.ingress.enabled }}{{ trimSuffix "/" .Values.ingress.path }}{{ end }}
{{- end }}

{{- define "azdrift.pageUrl" -}}
{{- if .Values.monitoring.prometheusRule.pageUrl -}}
{{ trimSuffix "/" .Values.monitoring.prometheusRule.pageUrl }}
{{- else if .Values.ingress.enabled -}}
http{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ .Values.ingress.host }}{{ include "azdrift.pathPrefix" . }}
{{- else -}}
http://{{ include "azdrift.name" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}
{{- end }}
{{- end }}
