{{/* The containers that fetch an estate's modules. Each template takes root and the estate. */}}

{{/* The repository's host: for HTTPS with its port, as git names it, and for SSH without. */}}
{{- define "azdrift.gitHost" -}}
{{- with .estate.git }}
{{- $authority := regexReplaceAll "^([a-z+]+://)?([^/@]*@)?([^/]*).*$" .url "${3}" | lower }}
{{- if .tokenSecret }}{{ $authority }}{{ else }}{{ splitList ":" $authority | first }}{{ end }}
{{- end }}
{{- end }}

{{/* The folders of the checkout that azdrift scans, one to a line. A config in a Secret may name any. */}}
{{- define "azdrift.scannedFolders" -}}
{{- $folders := list }}
{{- range concat (.root.Values.config.repo | default list) ((.estate.config).repo | default list) | default (list dict) }}
  {{- $path := .path | default "." }}
  {{- if or (not (isAbs $path)) (hasPrefix "/git/current/" (print $path "/")) }}
    {{- $folders = append $folders (clean (print "./" (trimPrefix "/git/current" $path))) }}
  {{- end }}
{{- end }}
{{- .estate.existingConfigSecret | empty | ternary (join "\n" $folders) "." }}
{{- end }}

{{/* What those containers share. Also takes the variables and the mounts that one has more. */}}
{{- define "azdrift.modulesContainer" -}}
{{- $git := .estate.git }}
{{- $security := deepCopy .root.Values.securityContext }}
{{- /* ssh needs a user that /etc/passwd has. Alpine and Debian call this one nobody. */}}
{{- if or $git.sshSecret $git.modules.runAsUser }}
  {{- $_ := set $security "runAsUser" (int ($git.modules.runAsUser | default 65534)) }}
{{- end -}}
image: {{ quote $git.modules.image }}
securityContext:
  {{- toYaml $security | nindent 2 }}
env:
  {{- if or $git.tokenSecret $git.sshSecret }}
  - {name: ACCESS, value: {{ $git.tokenSecret | empty | ternary "ssh" "token" }}}
  - {name: AGENT, value: /agent}
  - {name: GIT_HOST, value: {{ include "azdrift.gitHost" . | quote }}}
  {{- end }}
  {{- range $name, $value := .variables }}
  - {name: {{ $name }}, value: {{ quote $value }}}
  {{- end }}
  {{- range .env }}
  - {{ toJson . }}
  {{- end }}
volumeMounts:
  - {name: modules-scripts, mountPath: /scripts, readOnly: true}
  {{- if or $git.tokenSecret $git.sshSecret }}
  - {name: modules-agent, mountPath: /agent}
  {{- end }}
  {{- range .mounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* Also takes whether it ends after one commit. */}}
{{- define "azdrift.modulesFetcher" -}}
{{- $modules := .estate.git.modules }}
{{- $variables := dict "HOME" "/tmp" "SYNCED" "/synced" "PUBLISHED" "/git" "CHECKPOINT_DISABLE" "1" "GIT_TERMINAL_PROMPT" "0" }}
{{- $_ := set $variables "COMMAND" ($modules.command | default "terraform") }}
{{- $_ := set $variables "TOPS" (include "azdrift.scannedFolders" .) }}
{{- $_ := set $variables "TIMEOUT" (int ($modules.timeoutSeconds | default 900)) }}
{{- $_ := set $variables "ROOT_TIMEOUT" (int ($modules.rootTimeoutSeconds | default 180)) }}
{{- $_ := set $variables "RETRY" (int ($modules.retrySeconds | default 300)) }}
{{- $mounts := list (dict "name" "git" "mountPath" "/synced" "readOnly" true) (dict "name" "modules" "mountPath" "/git") (dict "name" "modules-tmp" "mountPath" "/tmp") }}
{{- $mounts = concat $mounts ($modules.volumeMounts | default list) -}}
- name: {{ ternary "modules-get" "modules-sync" .once }}
  command: [/bin/sh, /scripts/fetch.sh, {{ ternary "once" "follow" .once }}]
  {{- include "azdrift.modulesContainer" (dict "root" .root "estate" .estate "variables" $variables "env" $modules.env "mounts" $mounts) | nindent 2 }}
  {{- with $modules.envFrom }}
  envFrom:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  resources:
    {{- with $modules.resources }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 512Mi}
    {{- end }}
{{- end }}

{{/* A sidecar among the init containers: it is there before the first fetch, and no Job waits for it. */}}
{{- define "azdrift.modulesAgent" -}}
{{- $variables := dict "HOME" "/scripts" "SECRET" "/etc/git-secret" "GIT_USER" (.estate.git.username | default "x-access-token") }}
{{- $mounts := list (dict "name" "git-secret" "mountPath" "/etc/git-secret" "readOnly" true) -}}
- name: modules-agent
  restartPolicy: Always
  command: [/bin/sh, /scripts/agent.sh]
  {{- include "azdrift.modulesContainer" (dict "root" .root "estate" .estate "variables" $variables "mounts" $mounts) | nindent 2 }}
  startupProbe:
    exec: {command: [test, -e, /agent/own/ready]}
    periodSeconds: 1
    failureThreshold: 60
  resources:
    requests: {cpu: 5m, memory: 16Mi}
    limits: {memory: 64Mi}
{{- end }}

{{- define "azdrift.modulesVolumes" -}}
- name: modules
  emptyDir: {}
- name: modules-tmp
  emptyDir: {}
- name: modules-scripts
  configMap:
    name: {{ include "azdrift.estateName" . }}.modules
{{- if or .estate.git.tokenSecret .estate.git.sshSecret }}
- name: modules-agent
  emptyDir: {}
{{- end }}
{{- end }}
