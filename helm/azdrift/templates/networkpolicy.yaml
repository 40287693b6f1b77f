{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "azdrift.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "azdrift.selector" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    {{- /* A scan's Pod listens on neither port, so nothing reaches it. */}}
    - ports:
        - port: http
        {{- if .Values.signIn.existingSecret }}
        - port: {{ .Values.signIn.port | int }}
        {{- end }}
      from:
        - podSelector: {}
        {{- with .Values.networkPolicy.from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
