apiVersion: v1
kind: Service
metadata:
  {{- include "azdrift.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "azdrift.serverSelector" . | nindent 4 }}
  ports:
    - name: http
      port: {{ int .Values.service.port }}
      targetPort: http
    {{- if .Values.signIn.existingSecret }}
    - name: sign-in
      port: {{ .Values.signIn.port | int }}
      targetPort: {{ .Values.signIn.port | int }}
    {{- end }}
