{{- /* The operator trusts no LotaApproval, and previews no LotaProvider or LotaModule, unless it has seen this policy refuse a false approval. */ -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lota-callers
  labels:
    app.kubernetes.io/name: lota-operator
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [lotaprovider.lota-operator.io], apiVersions: ["*"], resources: [lotaapprovals], operations: [CREATE]}
      - {apiGroups: [lotaprovider.lota-operator.io], apiVersions: ["*"], resources: [lotapreviews], operations: [CREATE, UPDATE]}
  variables:
    - name: servers
      expression: object.spec.?servers.orValue([])
  validations:
    - expression: >-
        request.resource.resource != 'lotaapprovals' ||
        object.spec.user == request.userInfo.username && object.spec.?groups.orValue([]).all(name, name in request.userInfo.groups)
      message: a LotaApproval must have the name of whoever creates it, and no group that they are not in
      reason: Forbidden
    # One for each place in the list, since an expression can afford only two questions to the authorizer.
    {{- range $i := until 10 }}
    - expression: >-
        size(variables.servers) <= {{ $i }} || [variables.servers[{{ $i }}]].all(s, authorizer.group(request.resource.group)
        .resource(s.kind == 'LotaModule' ? 'lotamodules' : 'lotaproviders').namespace(s['namespace']).name(s.name).check('patch').allowed())
      message: only a caller who may patch a LotaProvider or a LotaModule may preview a change to it
      reason: Forbidden
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: lota-callers
  labels:
    app.kubernetes.io/name: lota-operator
spec:
  policyName: lota-callers
  validationActions: [Deny]
