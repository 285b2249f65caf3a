---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: lotamodules.lotaprovider.lota-operator.io
spec:
  group: lotaprovider.lota-operator.io
  names:
    kind: LotaModule
    listKind: LotaModuleList
    plural: lotamodules
    singular: lotamodule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.kind
      name: Kind
      type: string
    - jsonPath: .status.objects.total
      name: Objects
      type: integer
    - jsonPath: .status.objects.current
      name: Current
      type: integer
    - jsonPath: .status.revision
      name: Revision
      type: string
    - jsonPath: .status.rollout.phase
      name: Rollout
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: LotaModule makes a Terraform module a kind, whose spec is the
          module's variables.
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
            description: LotaModuleSpec says which module to run, with what providers,
              and for whom.
            properties:
              allowProvisioners:
                description: 'Run the module''s provisioners, whose commands run in
                  the operator''s pod. Default: a module that has one is refused.'
                type: boolean
              allowedNamespaces:
                description: Other namespaces whose objects may use this module; *
                  for all.
                items:
                  type: string
                type: array
              concurrency:
                description: 'The most objects that are planned or applied at once.
                  Default: 8.'
                format: int32
                maximum: 128
                minimum: 1
                type: integer
              default:
                description: Serve the objects that name no LotaModule, where several
                  of this kind allow their namespace.
                type: boolean
              defaults:
                description: The lifecycle of objects that set none.
                properties:
                  interval:
                    description: 'The time between drift checks, from 1s, such as
                      30s or 1h. A check can come a tenth of it late. Default: 10m.'
                    pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,4}$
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
                type: object
              enforce:
                description: The least that its objects must ask for, and who approves
                  their plans.
                properties:
                  approvers:
                    description: Who may approve. With any, only a LotaApproval counts,
                      and no annotation.
                    items:
                      description: Approver is a user, a group or a ServiceAccount,
                        as in a RoleBinding.
                      properties:
                        kind:
                          enum:
                          - User
                          - Group
                          - ServiceAccount
                          type: string
                        name:
                          minLength: 1
                          type: string
                        namespace:
                          description: 'A ServiceAccount''s. Default: that of the
                            LotaProvider or LotaModule.'
                          type: string
                      required:
                      - kind
                      - name
                      type: object
                    maxItems: 100
                    type: array
                  requireApproval:
                    description: 'Which plans wait, whatever an object''s requireApproval
                      and autoApprove say. Default: OnReplace with approvers, and
                      otherwise no floor.'
                    enum:
                    - OnReplace
                    - Always
                    - Never
                    type: string
                type: object
              fixed:
                description: Variables that are set here, and that objects cannot
                  set. A path such as tags.team sets only that part, over what the
                  object gives.
                items:
                  description: 'Setting is a named value: given in place, taken from
                    a source, or made by a template.'
                  properties:
                    name:
                      description: The path of a setting or of a variable, or the
                        name of an environment variable.
                      minLength: 1
                      type: string
                    template:
                      description: |-
                        A Go template over .namespace.name, .namespace.labels and .namespace.annotations, which are those of the object's namespace.
                        In a LotaModule it also sees .object.name and .object.namespace.
                      type: string
                    value:
                      description: 'The value: any YAML. It is converted to the type
                        that is wanted.'
                      x-kubernetes-preserve-unknown-fields: true
                    valueFrom:
                      description: A source in the namespace of the LotaProvider or
                        LotaModule. On a LotaProvider, its name may be a template.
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
                          description: An attribute of another LOTA object, taken
                            once that object is Ready.
                          properties:
                            group:
                              description: The API group. It may be left out when
                                the kind starts with its provider's name.
                              type: string
                            kind:
                              minLength: 1
                              type: string
                            name:
                              minLength: 1
                              type: string
                            namespace:
                              description: 'Default: the same namespace. An object
                                in another one must share the path.'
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
                          description: A key of a Secret. Its value is treated as
                            secret wherever it goes.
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
                        serviceAccountToken:
                          description: The path of a file that always has a fresh
                            token. It is only for a LotaProvider.
                          properties:
                            audience:
                              description: Whom the token is for, such as sts.amazonaws.com.
                              minLength: 1
                              type: string
                            name:
                              description: The ServiceAccount, which is in the LotaProvider's
                                namespace and never in the object's.
                              minLength: 1
                              type: string
                          required:
                          - audience
                          - name
                          type: object
                      type: object
                  required:
                  - name
                  type: object
                type: array
              group:
                description: 'The kind is in the API group <group>.lota-operator.io.
                  It cannot be changed. Default: modules.'
                maxLength: 63
                pattern: ^[a-z]([a-z0-9-]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: lotaprovider is the API group of LotaModule itself
                  rule: self != 'lotaprovider'
              kind:
                description: The kind of its objects, such as AppDatabase. It cannot
                  be changed.
                maxLength: 59
                pattern: ^[A-Z][A-Za-z0-9]*$
                type: string
                x-kubernetes-validations:
                - message: kind is immutable
                  rule: self == oldSelf
              namespaceSelector:
                description: More such namespaces, by their labels.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              providers:
                description: The LotaProvider for each provider that the module uses.
                items:
                  description: ModuleProvider gives a module one of its providers.
                  properties:
                    name:
                      description: The provider as the module calls it, such as aws
                        or aws.replica.
                      minLength: 1
                      type: string
                    provider:
                      description: 'The LotaProvider: its name, or namespace/name.
                        It must allow the LotaModule''s namespace.'
                      minLength: 1
                      type: string
                  required:
                  - name
                  - provider
                  type: object
                type: array
              rollout:
                description: 'The order in which objects get a new revision. Default:
                  all are planned, one changes, then the rest, and the first failure
                  stops it.'
                properties:
                  maxFailures:
                    description: 'How many objects the new revision may break before
                      the rollout stops. Default: 0.'
                    format: int32
                    minimum: 0
                    type: integer
                  waves:
                    description: Each object is in the first wave that matches it.
                      Those that match none go last.
                    items:
                      description: Wave is a set of objects that change after those
                        of the waves before it.
                      properties:
                        after:
                          description: The wait after the wave before it has ended,
                            such as 1h.
                          pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,4}$
                          type: string
                        approval:
                          description: Change none of its objects until kubectl lota
                            rollout approve has shown their plans.
                          type: boolean
                        namespaceSelector:
                          description: 'Picks objects by the labels of their namespaces.
                            Default: all.'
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
                        selector:
                          description: 'Picks objects by their own labels, which their
                            authors choose. Default: all.'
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
                      type: object
                    maxItems: 20
                    type: array
                type: object
              rules:
                description: What must be true of an object's resolved arguments,
                  or of its plan.
                items:
                  description: Rule limits what objects may ask for.
                  properties:
                    effect:
                      description: 'What follows if it is not true: Deny, or Hold
                        until the plan is approved. Default: Deny.'
                      enum:
                      - Deny
                      - Hold
                      type: string
                    expression:
                      description: CEL over arguments, object, lifecycle, namespace,
                        importID and plan. It must be true.
                      maxLength: 10000
                      minLength: 1
                      type: string
                    message:
                      description: 'What a denied object says. Default: the expression.'
                      maxLength: 1000
                      type: string
                    types:
                      description: 'Globs over the Terraform types that it is for.
                        Default: all.'
                      items:
                        type: string
                      type: array
                  required:
                  - expression
                  type: object
                maxItems: 200
                type: array
              source:
                description: 'Where the module''s files come from: one of files, configMapRef
                  and address.'
                properties:
                  address:
                    description: 'What a module block''s source would be: git, a registry,
                      an archive, or a folder under the operator''s --module-dir.'
                    type: string
                  configMapRef:
                    description: A ConfigMap with one key for each file.
                    properties:
                      name:
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  files:
                    additionalProperties:
                      type: string
                    description: 'The module''s files: the text of each, by its path.'
                    type: object
                  secretRef:
                    description: A Secret that only the fetch sees, with the keys
                      username and password, token, or identity and known_hosts.
                    properties:
                      name:
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                  version:
                    description: The exact version, for a registry's address.
                    type: string
                type: object
              suspend:
                description: Pause all work on its objects, deletion included.
                type: boolean
              variables:
                description: 'Which of the other variables objects may set, and under
                  what names. Default: all, under their own.'
                properties:
                  exclude:
                    description: Globs to leave out of those.
                    items:
                      type: string
                    type: array
                  include:
                    description: Globs, such as aws_s3_*.
                    items:
                      type: string
                    type: array
                  rename:
                    additionalProperties:
                      type: string
                    description: The name of the field, for each variable that cannot
                      have its own, such as dependsOn.
                    type: object
                type: object
            required:
            - kind
            - source
            type: object
            x-kubernetes-validations:
            - message: group is immutable
              rule: '(has(self.group) ? self.group : "modules") == (has(oldSelf.group)
                ? oldSelf.group : "modules")'
          status:
            default: {}
            description: LotaModuleStatus says which version is served, and how far
              its objects have followed.
            properties:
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
              digest:
                description: The digest of all the files that are served, nested modules
                  included.
                type: string
              lastHandledReconcile:
                description: The last value of the reconcile annotation that was acted
                  on.
                type: string
              objects:
                description: ObjectCounts counts a module's objects. Those that are
                  in none of the three groups are on their way.
                properties:
                  current:
                    description: Ready, at the revision that is served.
                    format: int32
                    type: integer
                  failed:
                    format: int32
                    type: integer
                  total:
                    format: int32
                    type: integer
                  waiting:
                    description: Waiting for an approval or an input, or suspended.
                    format: int32
                    type: integer
                type: object
              observedGeneration:
                default: -1
                description: The generation that this status is about; -1 until the
                  operator has seen the object.
                format: int64
                type: integer
              revision:
                description: The number of the revision that objects get. Each change
                  to the files, or to the fields that objects are planned with, makes
                  one.
                type: string
              revisions:
                description: The last ten revisions, and any others that objects are
                  on, the newest first.
                items:
                  description: Revision is one version of a LotaModule.
                  properties:
                    created:
                      format: date-time
                      type: string
                    digest:
                      description: The digest of its files.
                      type: string
                    number:
                      format: int32
                      type: integer
                    objects:
                      description: How many objects are on it.
                      format: int32
                      type: integer
                    source:
                      description: The address and the version that they came from,
                        if any.
                      type: string
                  required:
                  - created
                  - digest
                  - number
                  type: object
                type: array
              rollout:
                description: The last rollout.
                properties:
                  approvalID:
                    description: The id that approves the plans of the groups that
                      are AwaitingApproval.
                    type: string
                  from:
                    description: The numbers of the revision that objects leave, and
                      of the one that they get.
                    format: int32
                    type: integer
                  groups:
                    description: The objects that have yet to arrive, those with like
                      plans or like causes together.
                    items:
                      description: RolloutGroup is objects of one wave that are in
                        one state, with like plans or for one cause.
                      properties:
                        count:
                          format: int32
                          type: integer
                        message:
                          description: Why the first of them has failed, is held or
                            is passed over.
                          type: string
                        objects:
                          description: The first of the objects, as namespace/name.
                          items:
                            type: string
                          type: array
                        plan:
                          description: The plan of each. A value that is not the same
                            in all shows as (differs).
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
                              description: How many more changes there are than are
                                listed.
                              format: int32
                              type: integer
                            omittedResources:
                              description: How many more resources it changes than
                                are listed.
                              format: int32
                              type: integer
                            resources:
                              description: What it does to each resource of a module,
                                the most drastic first.
                              items:
                                description: ResourcePlan is what a plan does to one
                                  resource of a module's object.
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
                                      description: Change is one attribute that a
                                        plan changes.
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
                                    description: Why this resource waits, such as
                                      Replacement. CreateCutOff marks one that may
                                      exist already.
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
                        state:
                          description: Failed, AwaitingApproval, Held, Changing, Pending,
                            PassedOver or Planning.
                          type: string
                        wave:
                          description: The wave, counted from 1.
                          format: int32
                          type: integer
                      required:
                      - count
                      - objects
                      - state
                      - wave
                      type: object
                    type: array
                  lastHandledRequest:
                    description: The last value of the rollout annotation that was
                      acted on.
                    type: string
                  message:
                    description: What it does or waits for, and what to run next.
                    type: string
                  omittedObjects:
                    description: How many more such objects there are than the groups
                      have.
                    format: int32
                    type: integer
                  phase:
                    description: Planning, Changing, Waiting, AwaitingApproval, Paused,
                      Stopped or Complete.
                    type: string
                  to:
                    format: int32
                    type: integer
                  waves:
                    description: The waves, and last the objects that match none.
                    items:
                      description: WaveStatus counts the objects of a wave.
                      properties:
                        arrived:
                          description: Those that are on the new revision.
                          format: int32
                          type: integer
                        objects:
                          format: int32
                          type: integer
                      type: object
                    type: array
                required:
                - from
                - message
                - phase
                - to
                type: object
              servedBy:
                description: The Lease of the shard that serves this module.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
