{{- /* Both outlive an uninstall, as the records do. */ -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lota-keep-state
  labels:
    app.kubernetes.io/name: lota-operator
  annotations:
    {{- include "lota.keep" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {lota-operator.io/holds-state: "true"}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
  validations:
    - expression: >-
        oldObject.metadata.?annotations[?'lota-operator.io/allow-deletion'].orValue('') == 'true'
      messageExpression: >-
        'This namespace has the state of every resource that LOTA manages. Back it up with kubectl lota state backup. ' +
        'To delete it all the same, first run: kubectl annotate namespace ' + oldObject.metadata.name + ' lota-operator.io/allow-deletion=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: lota-keep-state
  labels:
    app.kubernetes.io/name: lota-operator
  annotations:
    {{- include "lota.keep" . | nindent 4 }}
spec:
  policyName: lota-keep-state
  validationActions: [Deny]
