{{/*
The Pod of a CronJob or of the Deployment. Takes root, component (scan or server), args, resources,
and the estate that it scans, which is empty if it scans none.
*/}}
{{- define "azdrift.pod" -}}
{{- $values := .root.Values }}
{{- $name := include "azdrift.name" .root }}
{{- $own := .estate | empty | ternary $name (include "azdrift.estateName" .) }}
{{- $serves := eq .component "server" }}
{{- $sqlite := not $values.database.existingSecret }}
{{- $federated := or .estate.clientId .estate.existingServiceAccount }}
{{- $labels := dict "app.kubernetes.io/component" .component }}
{{- $selector := merge (include "azdrift.selector" .root | fromYaml) $labels }}
{{- if $federated }}
  {{- $_ := set $labels "azure.workload.identity/use" "true" }}
{{- end }}
{{- $extra := ternary $values.extraContainers list $serves }}
{{- $withoutIdentity := .estate.git | empty | ternary list (list "git-clone" "git-sync") }}
{{- $modules := (.estate.git).modules }}
{{- if $modules }}
  {{- $withoutIdentity = concat $withoutIdentity (list "modules-agent" "modules-get" "modules-sync") }}
{{- end }}
{{- range $extra }}
  {{- $withoutIdentity = append $withoutIdentity .name }}
{{- end -}}
metadata:
  labels:
    {{- include "azdrift.labelsWith" (dict "root" .root "more" (merge $labels $values.podLabels)) | nindent 4 }}
  annotations:
    {{- /* The webhook reads the identity only when a Pod is made, so a new one must restart it too. */}}
    checksum/config: {{ .estate | empty | ternary (include "azdrift.serverConfig" .root) (print (include "azdrift.config" .) .estate.clientId .estate.tenantId) | sha256sum | quote }}
    {{- if and $federated $withoutIdentity }}
    azure.workload.identity/skip-containers: {{ join ";" $withoutIdentity | quote }}
    {{- end }}
    {{- if $withoutIdentity }}
    kubectl.kubernetes.io/default-container: azdrift
    {{- end }}
    {{- with $values.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  serviceAccountName: {{ .estate.existingServiceAccount | default $own | quote }}
  automountServiceAccountToken: false
  enableServiceLinks: false
  restartPolicy: {{ ternary "Always" "Never" $serves }}
  securityContext:
    {{- toYaml $values.podSecurityContext | nindent 4 }}
  {{- with $values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $key := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with get $values $key }}
  {{ $key }}:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  {{- with $values.topologySpreadConstraints }}
  topologySpreadConstraints:
    {{- range . }}
    - {{ hasKey . "labelSelector" | ternary . (merge (dict "labelSelector" (dict "matchLabels" $selector)) .) | toJson }}
    {{- end }}
  {{- end }}
  {{- if .estate.git }}
  initContainers:
    {{- include "azdrift.gitSync" (dict "root" .root "git" .estate.git "once" true) | nindent 4 }}
    {{- if $modules }}
    {{- if or .estate.git.tokenSecret .estate.git.sshSecret }}
    {{- include "azdrift.modulesAgent" . | nindent 4 }}
    {{- end }}
    {{- include "azdrift.modulesFetcher" (dict "root" .root "estate" .estate "once" true) | nindent 4 }}
    {{- end }}
  {{- end }}
  containers:
    - name: azdrift
      image: {{ include "azdrift.image" .root | quote }}
      imagePullPolicy: {{ $values.image.pullPolicy }}
      args:
        {{- toYaml .args | nindent 8 }}
      env:
        - name: AZDRIFT_CONFIG
          value: /etc/azdrift/azdrift.toml
        - name: AZDRIFT_LOG_FORMAT
          value: json
        - name: AZDRIFT_DATABASE_URL
          {{- if $sqlite }}
          value: sqlite:///var/lib/azdrift/azdrift.db
          {{- else }}
          valueFrom:
            secretKeyRef:
              name: {{ quote $values.database.existingSecret }}
              key: {{ quote $values.database.key }}
          {{- end }}
        - name: AZDRIFT_DIGEST_KEY
          valueFrom:
            secretKeyRef:
              name: {{ include "azdrift.digestKeySecret" .root | quote }}
              key: {{ quote $values.digestKey.key }}
        {{- if $serves }}
        - name: AZDRIFT_API_TOKEN
          valueFrom:
            secretKeyRef:
              name: {{ include "azdrift.tokenSecret" .root | quote }}
              key: {{ quote $values.apiToken.key }}
        - name: AZDRIFT_READ_TOKEN
          valueFrom:
            secretKeyRef:
              name: {{ include "azdrift.tokenSecret" .root | quote }}
              key: {{ quote $values.apiToken.readKey }}
              optional: true
        {{- if $values.signIn.existingSecret }}
        - name: AZDRIFT_PROXY_SECRET
          valueFrom:
            secretKeyRef:
              name: {{ quote $values.signIn.existingSecret }}
              key: {{ $values.signIn.key | quote }}
        {{- end }}
        {{- end }}
        {{- if $federated }}
        - name: ARM_USE_AKS_WORKLOAD_IDENTITY
          value: "true"
        {{- end }}
        {{- if .estate.kubernetesStates }}
        - name: KUBE_IN_CLUSTER_CONFIG
          value: "true"
        {{- end }}
        {{- with concat $values.env (.estate.env | default list) }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with concat $values.envFrom (.estate.envFrom | default list) }}
      envFrom:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if $serves }}
      ports:
        - name: http
          containerPort: 8080
      {{- /* The port opens after the migrations. */}}
      startupProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 2
        failureThreshold: 150
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: /readyz, port: http}
        timeoutSeconds: 5
      {{- end }}
      resources:
        {{- toYaml (.estate.resources | default .resources) | nindent 8 }}
      securityContext:
        {{- toYaml $values.securityContext | nindent 8 }}
      volumeMounts:
        - {name: config, mountPath: /etc/azdrift, readOnly: true}
        - {name: tmp, mountPath: /tmp}
        {{- if $sqlite }}
        - {name: data, mountPath: /var/lib/azdrift}
        {{- end }}
        {{- if .estate.git }}
        {{- /* With modules, azdrift sees only the copies that have them, under the same path. */}}
        - {name: {{ $modules | empty | ternary "git" "modules" }}, mountPath: /git, readOnly: true}
        {{- end }}
        {{- if .estate.kubernetesStates }}
        - {name: kube-api, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
        {{- end }}
        {{- with concat $values.volumeMounts (.estate.volumeMounts | default list) }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- if and $serves .estate.git }}
    {{- include "azdrift.gitSync" (dict "root" .root "git" .estate.git "once" false) | nindent 4 }}
    {{- if $modules }}
    {{- include "azdrift.modulesFetcher" (dict "root" .root "estate" .estate "once" false) | nindent 4 }}
    {{- end }}
    {{- end }}
    {{- with $extra }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  volumes:
    - name: config
      secret:
        secretName: {{ .estate.existingConfigSecret | default (print $own ".config") | quote }}
    - name: tmp
      emptyDir: {}
    {{- if $sqlite }}
    - name: data
      {{- if $values.persistence.enabled }}
      persistentVolumeClaim:
        claimName: {{ $values.persistence.existingClaim | default $name | quote }}
      {{- else }}
      emptyDir: {}
      {{- end }}
    {{- end }}
    {{- with .estate.git }}
    {{- include "azdrift.gitVolumes" . | nindent 4 }}
    {{- end }}
    {{- if $modules }}
    {{- include "azdrift.modulesVolumes" . | nindent 4 }}
    {{- end }}
    {{- if .estate.kubernetesStates }}
    {{- /* Not automounted, so that git-sync does not get it. */}}
    - name: kube-api
      projected:
        sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3600}
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
    {{- end }}
    {{- with concat $values.volumes (.estate.volumes | default list) }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
