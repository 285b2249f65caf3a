{{/* Labels or annotations. Their values must be text, and --set makes true a boolean. */}}
{{- define "lota.texts" -}}
{{- $texts := dict -}}
{{- range $key, $value := . -}}
{{- $_ := set $texts $key (kindIs "string" $value | ternary $value (toJson $value)) -}}
{{- end -}}
{{- toYaml $texts -}}
{{- end -}}

{{/* The annotations by which Helm, Argo CD and Flux leave an object when they uninstall. */}}
{{- define "lota.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}
