{{- /* The roles that the operator writes itself when it may escalate. Its edit role names each kind, which a chart cannot know. */ -}}
{{- $roles := list
  (dict "name" "operator" "into" "lota-operator.io/aggregate-to-operator" "verbs" (list "get" "list" "watch" "create" "update" "patch" "delete"))
  (dict "name" "view" "into" "rbac.authorization.k8s.io/aggregate-to-view" "verbs" (list "get" "list" "watch"))
  (dict "name" "edit" "into" "rbac.authorization.k8s.io/aggregate-to-edit" "verbs" (list "create" "update" "patch" "delete" "deletecollection"))
}}
{{- range $provider := .Values.rbac.providers }}
{{- if eq $provider "lotaprovider" }}
{{- fail "rbac.providers: lotaprovider is the API group of LotaProvider itself, which only administrators may edit" }}
{{- end }}
{{- range $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lota:{{ $provider }}:{{ .name }}
  labels:
    lota-operator.io/provider-name: {{ $provider | quote }}
    {{ .into }}: "true"
rules:
  - apiGroups: [{{ $provider }}.lota-operator.io]
    resources: ["*"]
    verbs: {{ toJson .verbs }}
{{- end }}
{{- end }}
{{- with .Values.rbac.providers }}
---
# The edit roles above reach each status too. A forged one could show an approver another plan than the one that has its id.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lota-statuses
  labels:
    app.kubernetes.io/name: lota-operator
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          {{- range . }}
          - {{ . }}.lota-operator.io
          {{- end }}
        apiVersions: ["*"]
        resources: ["*/status"]
        operations: [UPDATE]
  validations:
    - expression: >-
        authorizer.group('lotaprovider.lota-operator.io').resource('lotamodules').subresource('status').check('update').allowed()
      message: only the operator writes a status
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: lota-statuses
  labels:
    app.kubernetes.io/name: lota-operator
spec:
  policyName: lota-statuses
  validationActions: [Deny]
{{- end }}
