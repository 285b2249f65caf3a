---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: lotapreviews.lotaprovider.lota-operator.io
spec:
  group: lotaprovider.lota-operator.io
  names:
    kind: LotaPreview
    listKind: LotaPreviewList
    plural: lotapreviews
    singular: lotapreview
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.done
      name: Done
      type: boolean
    - jsonPath: .status.planned
      name: Planned
      type: integer
    - jsonPath: .status.total
      name: Total
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: LotaPreview asks what applying some manifests in its namespace
          would do. It changes nothing, and removes itself.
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
            description: LotaPreviewSpec is what would be applied. It is read once.
            properties:
              configMaps:
                description: The ConfigMaps that would be applied with them.
                items:
                  description: PreviewConfigMap is a ConfigMap as it would be.
                  properties:
                    data:
                      additionalProperties:
                        type: string
                      type: object
                    name:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              everywhere:
                description: Plan the objects of those in every other namespace too,
                  but for the namespaces in except.
                type: boolean
              except:
                items:
                  type: string
                type: array
              objects:
                description: Manifests of generated kinds, for this namespace.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 1000
                type: array
              prune:
                description: A label selector. The objects of this namespace that
                  match it, and are not among the manifests, would be deleted.
                type: string
              secrets:
                description: The Secrets that would be applied with them. Their values
                  are never in a preview.
                items:
                  description: PreviewSecret names a Secret. If that does not exist
                    yet, all its values count as unknown.
                  properties:
                    changedKeys:
                      description: The keys whose values would change, and so count
                        as unknown.
                      items:
                        type: string
                      type: array
                    name:
                      type: string
                  required:
                  - name
                  type: object
                type: array
              servers:
                description: LotaProviders and LotaModules as they would be. Their
                  objects in this namespace are planned with them. The caller must
                  be allowed to patch each.
                items:
                  description: PreviewServer is a LotaProvider or a LotaModule as
                    it would be.
                  properties:
                    configMaps:
                      description: Those of its sources that would be applied with
                        it.
                      items:
                        description: PreviewConfigMap is a ConfigMap as it would be.
                        properties:
                          data:
                            additionalProperties:
                              type: string
                            type: object
                          name:
                            type: string
                        required:
                        - name
                        type: object
                      type: array
                    kind:
                      enum:
                      - LotaProvider
                      - LotaModule
                      type: string
                    name:
                      minLength: 1
                      type: string
                    namespace:
                      minLength: 1
                      type: string
                    spec:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - kind
                  - name
                  - namespace
                  - spec
                  type: object
                maxItems: 10
                type: array
            type: object
          status:
            description: LotaPreviewStatus says how far a preview has come, and at
              the end what it has found.
            properties:
              done:
                type: boolean
              planned:
                format: int32
                type: integer
              refusal:
                description: Why there are no results, if the preview as a whole is
                  refused.
                type: string
              results:
                items:
                  description: PreviewResult is what would happen to one object's
                    resource.
                  properties:
                    action:
                      description: None, Create, Update, Replace, Delete, Retain,
                        Orphan, Move or Fail.
                      type: string
                    follows:
                      description: It is not among the manifests, and follows one
                        of its sources.
                      type: boolean
                    group:
                      type: string
                    imports:
                      description: It would import a resource first.
                      type: boolean
                    kind:
                      type: string
                    message:
                      type: string
                    movedFrom:
                      description: The object whose record it would take first, as
                        namespace/name.
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                    plan:
                      description: Plan is a change that has not been applied.
                      properties:
                        action:
                          description: For a module it is Replace if any resource
                            is destroyed while the object stays.
                          enum:
                          - Create
                          - Update
                          - Replace
                          - Delete
                          type: string
                        approveIn:
                          description: If set, only a LotaApproval in this namespace
                            approves it, and no annotation.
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
                          description: How many more resources it changes than are
                            listed.
                          format: int32
                          type: integer
                        resources:
                          description: What it does to each resource of a module,
                            the most drastic first.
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
                                  description: Change is one attribute that a plan
                                    changes.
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
                    reason:
                      description: The reason and the message of the Ready condition,
                        if the object would wait or fail; or NotPreviewed.
                      type: string
                    served:
                      description: Its LotaProvider or its LotaModule would change.
                      type: boolean
                  required:
                  - action
                  - group
                  - kind
                  - name
                  type: object
                type: array
              servedBy:
                description: The Lease of the shard that works on it.
                type: string
              total:
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
