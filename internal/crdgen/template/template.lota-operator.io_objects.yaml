---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: objects.template.lota-operator.io
spec:
  group: template.lota-operator.io
  names:
    categories:
    - lota
    kind: Object
    listKind: ObjectList
    plural: objects
    singular: object
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.id
      name: ID
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Object is a generated kind without its resource's arguments.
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
            description: |-
              ObjectSpec is the part of spec that every generated kind shares. The
              resource's own arguments stand beside these fields.
            properties:
              dependsOn:
                description: Objects that must be Ready before this one is applied,
                  and are deleted after it.
                items:
                  description: ObjectRef names another LOTA object.
                  properties:
                    group:
                      description: The API group. It may be left out when the kind
                        starts with its provider's name.
                      type: string
                    kind:
                      minLength: 1
                      type: string
                    name:
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              lifecycle:
                description: What LOTA may do to the resource, and when.
                properties:
                  autoApprove:
                    description: |-
                      Paths that may force a replacement without approval, such as keepers. For a module, globs over the addresses that may be
                      replaced or destroyed, such as module.dns.*, in which only * is special.
                    items:
                      type: string
                    type: array
                  createBeforeDestroy:
                    description: Replace by making the new resource first, and destroying
                      the old one once all that refer to it have moved over.
                    type: boolean
                  expectID:
                    description: The import id that a create will give the resource,
                      as a Go template over .arguments. With it, a create that is
                      cut off ends unaided.
                    type: string
                  ignoreChanges:
                    description: Paths that are set at creation and then left alone.
                      A set is ignored whole. For a module, variables that keep the
                      value that was last applied.
                    items:
                      type: string
                    type: array
                  importID:
                    description: |-
                      Adopt this existing resource when the object has none, or its own is not found. While it is set, nothing is created in its place.
                      It can be corrected until the first change.
                    type: string
                  importIDFrom:
                    description: importID, from a source.
                    properties:
                      configMapKeyRef:
                        description: A key of a ConfigMap.
                        properties:
                          key:
                            minLength: 1
                            type: string
                          name:
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      resourceRef:
                        description: An attribute of another LOTA object, taken once
                          that object is Ready.
                        properties:
                          group:
                            description: The API group. It may be left out when the
                              kind starts with its provider's name.
                            type: string
                          kind:
                            minLength: 1
                            type: string
                          name:
                            minLength: 1
                            type: string
                          namespace:
                            description: 'Default: the same namespace. An object in
                              another one must share the path.'
                            type: string
                          path:
                            description: The attribute, such as name, rule[0].port
                              or tags["a.b"].
                            minLength: 1
                            type: string
                        required:
                        - kind
                        - name
                        - path
                        type: object
                      secretKeyRef:
                        description: A key of a Secret. Its value is treated as secret
                          wherever it goes.
                        properties:
                          key:
                            minLength: 1
                            type: string
                          name:
                            minLength: 1
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    type: object
                  imports:
                    additionalProperties:
                      type: string
                    description: 'Existing resources to adopt: the import id of each,
                      by its address inside the module.'
                    type: object
                  interval:
                    description: 'The time between drift checks, from 1s, such as
                      30s or 1h. A check can come a tenth of it late. Default: 10m.'
                    pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,4}$
                    type: string
                  mode:
                    description: |-
                      Observe reports drift in the arguments that are set, and never changes or destroys. It needs state or an import id, and no arguments.
                      Default: Manage.
                    enum:
                    - Manage
                    - Observe
                    type: string
                  movedFrom:
                    description: 'Take over the resource of another object of this
                      kind, or of its retained record: its name, or namespace/name.'
                    maxLength: 317
                    type: string
                  movedTo:
                    description: The object that may take this one's resource, as
                      namespace/name. While it is set, deleting this object retains
                      the resource.
                    maxLength: 317
                    type: string
                  onDelete:
                    description: |-
                      What deleting the object does to the resource. Retain keeps it and its record, and Orphan only the resource. Block refuses.
                      It can be changed while the object is being deleted. Default: Destroy.
                    enum:
                    - Destroy
                    - Orphan
                    - Block
                    - Retain
                    type: string
                  onMissing:
                    description: 'What is done about a resource that has vanished:
                      Recreate it, with a Warning, or Hold that for approval. Default:
                      Recreate.'
                    enum:
                    - Recreate
                    - Hold
                    type: string
                  requireApproval:
                    description: 'Which plans wait for approval. Default: OnReplace.'
                    enum:
                    - OnReplace
                    - Always
                    - Never
                    type: string
                  suspend:
                    description: Pause all work, deletion included.
                    type: boolean
                type: object
              moduleRef:
                description: 'The LotaModule: its name, or namespace/name. Default:
                  the only one that allows this namespace, or the one with default:
                  true.'
                maxLength: 317
                type: string
              provider:
                description: 'The LotaProvider: its name, or namespace/name. It may
                  be changed to another of the same source, which counts as a change
                  of settings.'
                maxLength: 317
                minLength: 1
                type: string
              sensitivePaths:
                description: More attributes to treat as secret.
                items:
                  type: string
                type: array
              share:
                description: 'Which attributes objects in other namespaces may refer
                  to. Default: none.'
                items:
                  description: Share lets objects in other namespaces refer to some
                    attributes.
                  properties:
                    namespaceSelector:
                      description: More namespaces, by their labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    namespaces:
                      description: The namespaces; * for all.
                      items:
                        type: string
                      type: array
                    paths:
                      description: The attributes, each with all that is inside it.
                        A secret is shared only by its own path.
                      items:
                        type: string
                      minItems: 1
                      type: array
                  required:
                  - paths
                  type: object
                maxItems: 100
                type: array
              valuesFrom:
                description: Arguments and template inputs taken from Secrets, ConfigMaps,
                  other objects and templates.
                items:
                  description: ValueFrom is a source, a template or a null, with a
                    targetPath, a name, or both.
                  properties:
                    configMapKeyRef:
                      description: A key of a ConfigMap.
                      properties:
                        key:
                          minLength: 1
                          type: string
                        name:
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    name:
                      description: Templates see the value as .inputs.<name>.
                      type: string
                    resourceRef:
                      description: An attribute of another LOTA object, taken once
                        that object is Ready.
                      properties:
                        group:
                          description: The API group. It may be left out when the
                            kind starts with its provider's name.
                          type: string
                        kind:
                          minLength: 1
                          type: string
                        name:
                          minLength: 1
                          type: string
                        namespace:
                          description: 'Default: the same namespace. An object in
                            another one must share the path.'
                          type: string
                        path:
                          description: The attribute, such as name, rule[0].port or
                            tags["a.b"].
                          minLength: 1
                          type: string
                      required:
                      - kind
                      - name
                      - path
                      type: object
                    secretKeyRef:
                      description: A key of a Secret. Its value is treated as secret
                        wherever it goes.
                      properties:
                        key:
                          minLength: 1
                          type: string
                        name:
                          minLength: 1
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    setNull:
                      description: Pass null, where leaving the argument out would
                        take a default.
                      type: boolean
                    targetPath:
                      description: The argument to set.
                      type: string
                    template:
                      description: A Go template over .inputs.
                      type: string
                  type: object
                type: array
              writeSecret:
                description: A Secret to fill from the resource's attributes.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  data:
                    additionalProperties:
                      type: string
                    description: 'Go templates over .attributes and .inputs. Default:
                      a key for each top-level scalar attribute.'
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                  name:
                    minLength: 1
                    type: string
                  type:
                    description: 'Default: Opaque.'
                    type: string
                required:
                - name
                type: object
            required:
            - provider
            type: object
          status:
            default: {}
            description: ObjectStatus is the status of every generated kind.
            properties:
              attributes:
                description: What the provider reports, or the outputs of a module,
                  less everything secret. A number that Kubernetes would round is
                  given as text.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              conditions:
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              history:
                description: The last ten changes, newest first, also those of an
                  apply that failed later.
                items:
                  description: HistoryEntry is what one apply has done, of one action.
                  properties:
                    action:
                      description: Create, Update, Replace, Delete, or Forget for
                        a resource that was let go and left as it is.
                      type: string
                    approvedBy:
                      description: Who approved it. A name that no LotaApproval vouches
                        for ends in (unverified).
                      type: string
                    cause:
                      description: Spec, Input, Drift, Request or Source.
                      type: string
                    paths:
                      description: The first ten paths that it changed, or for a module,
                        addresses.
                      items:
                        type: string
                      type: array
                    planID:
                      description: The plan that was approved, if one had to be.
                      type: string
                    revision:
                      description: The number of the LotaModule's revision.
                      format: int32
                      type: integer
                    time:
                      format: date-time
                      type: string
                  required:
                  - action
                  - cause
                  - time
                  type: object
                type: array
              id:
                description: The resource's id, as the provider reports it.
                type: string
              lastHandledReconcile:
                description: The last value of the reconcile annotation that was acted
                  on.
                type: string
              module:
                description: The LotaModule that serves this object, as namespace/name.
                type: string
              moduleRevision:
                description: The revision of that LotaModule that this status is about,
                  as that one's status.revision has it.
                type: string
              observedGeneration:
                default: -1
                description: The generation that this status is about; -1 until the
                  operator has seen the object.
                format: int64
                type: integer
              omittedAttributes:
                description: The largest attributes, left out to keep within 32 KiB.
                  References and writeSecret still see them.
                items:
                  type: string
                type: array
              plan:
                description: The plan that waits, or the drift that was observed.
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
              resources:
                description: The first hundred of the module's resources.
                items:
                  description: ModuleResource is one resource of a module's object.
                  properties:
                    address:
                      description: Its address inside the module.
                      type: string
                    id:
                      type: string
                  required:
                  - address
                  type: object
                type: array
              revision:
                description: The number of the revision that the resources are on.
                type: string
              stateSecret:
                description: The Secret, in the operator's namespace, that holds the
                  state.
                type: string
              warnings:
                description: What the provider warns of, less everything secret.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
