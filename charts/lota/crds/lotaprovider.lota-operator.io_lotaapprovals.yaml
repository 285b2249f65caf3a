---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: lotaapprovals.lotaprovider.lota-operator.io
spec:
  group: lotaprovider.lota-operator.io
  names:
    kind: LotaApproval
    listKind: LotaApprovalList
    plural: lotaapprovals
    singular: lotaapproval
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.user
      name: User
      type: string
    - jsonPath: .spec.object.kind
      name: Kind
      type: string
    - jsonPath: .spec.object.namespace
      name: In
      type: string
    - jsonPath: .spec.object.name
      name: Object
      type: string
    - jsonPath: .spec.planID
      name: Plan
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: LotaApproval approves one plan. It is in the namespace of the
          LotaProvider or LotaModule that names the approvers.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: LotaApprovalSpec says who approves what.
            properties:
              groups:
                description: Some of that user's groups.
                items:
                  maxLength: 1024
                  type: string
                maxItems: 1000
                type: array
              object:
                description: The object whose plan it is, or the LotaModule whose
                  rollout.
                properties:
                  group:
                    maxLength: 253
                    type: string
                  kind:
                    maxLength: 63
                    type: string
                  name:
                    maxLength: 253
                    type: string
                  namespace:
                    maxLength: 63
                    type: string
                  uid:
                    description: |-
                      UID is a type that holds unique ID values, including UUIDs.  Because we
                      don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                      intent and helps make sure that UIDs and names do not get conflated.
                    type: string
                required:
                - group
                - kind
                - name
                - namespace
                - uid
                type: object
              planID:
                maxLength: 64
                minLength: 1
                type: string
              user:
                description: The name of whoever creates it. An admission policy refuses
                  any other.
                maxLength: 1024
                type: string
            required:
            - object
            - planID
            - user
            type: object
            x-kubernetes-validations:
            - message: an approval is immutable
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
