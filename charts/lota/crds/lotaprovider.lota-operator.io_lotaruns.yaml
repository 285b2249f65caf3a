---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: lotaruns.lotaprovider.lota-operator.io
spec:
  group: lotaprovider.lota-operator.io
  names:
    kind: LotaRun
    listKind: LotaRunList
    plural: lotaruns
    singular: lotarun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.object.kind
      name: Kind
      type: string
    - jsonPath: .spec.object.name
      name: Object
      type: string
    - jsonPath: .spec.outcome
      name: Outcome
      type: string
    - jsonPath: .spec.cause
      name: Cause
      type: string
    - jsonPath: .spec.approvedBy
      name: Approved by
      type: string
    - jsonPath: .spec.plan.id
      name: Plan
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: LotaRun is the evidence of one apply, in the namespace of its
          object. Only the operator writes it, and nothing is decided by it.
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
            description: LotaRunSpec is what was applied, why, and what came of it.
              Every secret is left out.
            properties:
              approvedBy:
                description: As in the object's history.
                type: string
              cause:
                description: Spec, Input, Drift, Request or Source.
                type: string
              ended:
                format: date-time
                type: string
              log:
                description: What the apply printed. A long log has its start and
                  its end, and says where it was cut.
                type: string
              object:
                description: Subject is one object, and no later one of its name.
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
              outcome:
                description: Running, Succeeded, Failed, or CutOff if the operator
                  ended first.
                type: string
              plan:
                description: Its id is the one that was approved, or else the run's
                  own.
                properties:
                  action:
                    description: For a module it is Replace if any resource is destroyed
                      while the object stays.
                    enum:
                    - Create
                    - Update
                    - Replace
                    - Delete
                    type: string
                  approveIn:
                    description: If set, only a LotaApproval in this namespace approves
                      it, and no annotation.
                    type: string
                  changes:
                    description: The first hundred values that it changes.
                    items:
                      description: Change is one attribute that a plan changes.
                      properties:
                        after:
                          x-kubernetes-preserve-unknown-fields: true
                        before:
                          x-kubernetes-preserve-unknown-fields: true
                        forcesReplacement:
                          type: boolean
                        path:
                          type: string
                      required:
                      - path
                      type: object
                    type: array
                  id:
                    description: The value for the approve annotation.
                    type: string
                  omittedActions:
                    additionalProperties:
                      format: int32
                      type: integer
                    description: How many of those have each action.
                    type: object
                  omittedChanges:
                    description: How many more changes there are than are listed.
                    format: int32
                    type: integer
                  omittedResources:
                    description: How many more resources it changes than are listed.
                    format: int32
                    type: integer
                  resources:
                    description: What it does to each resource of a module, the most
                      drastic first.
                    items:
                      description: ResourcePlan is what a plan does to one resource
                        of a module's object.
                      properties:
                        action:
                          enum:
                          - Create
                          - Update
                          - Replace
                          - Delete
                          - Forget
                          type: string
                        address:
                          description: Its address inside the module.
                          type: string
                        changes:
                          items:
                            description: Change is one attribute that a plan changes.
                            properties:
                              after:
                                x-kubernetes-preserve-unknown-fields: true
                              before:
                                x-kubernetes-preserve-unknown-fields: true
                              forcesReplacement:
                                type: boolean
                              path:
                                type: string
                            required:
                            - path
                            type: object
                          type: array
                        holds:
                          description: Why this resource waits, such as Replacement.
                            CreateCutOff marks one that may exist already.
                          items:
                            type: string
                          type: array
                      required:
                      - action
                      - address
                      type: object
                    type: array
                required:
                - action
                - id
                type: object
              provider:
                description: The LotaProvider or the LotaModule, as namespace/name.
                type: string
              resources:
                description: What became of each resource that the plan lists.
                items:
                  description: ResourceOutcome is what became of one resource of a
                    module.
                  properties:
                    address:
                      type: string
                    outcome:
                      description: Succeeded, NotDone, OnlyDestroyed, or Running for
                        a create with no known result.
                      type: string
                  required:
                  - address
                  - outcome
                  type: object
                type: array
              revision:
                description: The number of the LotaModule's revision.
                format: int32
                type: integer
              source:
                description: The provider's version, or the module's address and the
                  digest of its files.
                type: string
              started:
                format: date-time
                type: string
            required:
            - cause
            - object
            - outcome
            - plan
            - provider
            - started
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
