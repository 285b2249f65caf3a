{{- /* Names are fixed: generated CRDs are cluster-wide, so a cluster has one release. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" }}
# The ServiceAccount and its Role outlive helm uninstall, so that a pod which is ending can still save its results.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: lota-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: lota-operator
  annotations:
    {{- include "lota.texts" (merge (deepCopy $keep) .Values.serviceAccount.annotations) | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lota-operator
  labels:
    app.kubernetes.io/name: lota-operator
rules:
  - apiGroups: [lotaprovider.lota-operator.io]
    resources: [lotaproviders, lotamodules]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [lotaprovider.lota-operator.io]
    resources: [lotaproviders/status, lotaproviders/finalizers, lotamodules/status, lotamodules/finalizers]
    verbs: [get, patch, update]
  - apiGroups: [lotaprovider.lota-operator.io]
    resources: [lotapreviews]
    verbs: [get, list, watch, delete]
  - apiGroups: [lotaprovider.lota-operator.io]
    resources: [lotapreviews/status]
    verbs: [update]
  # It creates a LotaApproval only as a dry run, to see that the admission policy refuses a false one.
  - apiGroups: [lotaprovider.lota-operator.io]
    resources: [lotaapprovals]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [lota-callers]
    verbs: [get]
  - apiGroups: [lotaprovider.lota-operator.io]
    resources: [lotaruns]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, create, patch, update, delete]
  # State records, sources and writeSecret.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [configmaps, namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  {{- if not .Values.rbac.providers }}
  # Each provider's roles grant rights that the operator does not yet hold.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [get, create, patch, delete, escalate]
  {{- end }}
{{- $bound := list "lota-operator" }}
{{- /*
Listed roles are bound one by one. Were they aggregated, uninstalling would delete them along with their sum,
which the aggregation controller may then create anew, and that leftover would block the next install.
*/}}
{{- range .Values.rbac.providers }}
{{- $bound = append $bound (printf "lota:%s:operator" .) }}
{{- else }}
{{- $bound = append $bound "lota-operator-kinds" }}
---
# The sum of every lota:NAME:operator role, in place of a wildcard API group.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lota-operator-kinds
  labels:
    app.kubernetes.io/name: lota-operator
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        lota-operator.io/aggregate-to-operator: "true"
{{- end }}
---
# All that kubectl lota plan -f needs. Bind it in a namespace for CI; edit includes it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lota-previewer
  labels:
    app.kubernetes.io/name: lota-operator
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [lotaprovider.lota-operator.io]
    resources: [lotapreviews]
    verbs: [create, get, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
# Bind it in the namespace of a LotaProvider or a LotaModule, for those whom that names as approvers. No other role includes it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lota-approver
  labels:
    app.kubernetes.io/name: lota-operator
rules:
  - apiGroups: [lotaprovider.lota-operator.io]
    resources: [lotaapprovals]
    verbs: [create, get, list]
  - apiGroups: [lotaprovider.lota-operator.io]
    resources: [lotamodules]
    verbs: [get, list]
---
# All that kubectl lota logs and kubectl lota show need. view includes it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lota-run-viewer
  labels:
    app.kubernetes.io/name: lota-operator
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [lotaprovider.lota-operator.io]
    resources: [lotaruns]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lota-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: lota-operator
  annotations: {{ toJson $keep }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, update, delete]
  # The mark of a new installation, and the requests of kubectl lota state.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, patch, delete]
  # The label that protects this namespace.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [{{ .Release.Namespace | quote }}]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lota-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: lota-operator
  annotations: {{ toJson $keep }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lota-operator}
subjects:
  - {kind: ServiceAccount, name: lota-operator, namespace: {{ .Release.Namespace | quote }}}
{{- range $bound }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ . }}
  labels:
    app.kubernetes.io/name: lota-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote . }}}
subjects:
  - {kind: ServiceAccount, name: lota-operator, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- range .Values.rbac.tokens }}
---
# For serviceAccountToken, in the LotaProviders of this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: lota-operator-tokens
  namespace: {{ quote .namespace }}
  labels:
    app.kubernetes.io/name: lota-operator
rules:
  - apiGroups: [""]
    resources: [serviceaccounts/token]
    verbs: [create]
    {{- with .names }}
    resourceNames: {{ toJson . }}
    {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: lota-operator-tokens
  namespace: {{ quote .namespace }}
  labels:
    app.kubernetes.io/name: lota-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lota-operator-tokens}
subjects:
  - {kind: ServiceAccount, name: lota-operator, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
