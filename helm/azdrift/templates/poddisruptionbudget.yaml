{{- $budget := .Values.server.podDisruptionBudget }}
{{- if $budget.enabled }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "azdrift.metadata" . | nindent 2 }}
spec:
  {{- $key := hasKey $budget "minAvailable" | ternary "minAvailable" "maxUnavailable" }}
  {{ $key }}: {{ dig $key 1 $budget | toJson }}
  selector:
    matchLabels:
      {{- include "azdrift.serverSelector" . | nindent 6 }}
{{- end }}
