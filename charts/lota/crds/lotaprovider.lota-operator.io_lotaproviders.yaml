---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: lotaproviders.lotaprovider.lota-operator.io
spec:
  group: lotaprovider.lota-operator.io
  names:
    kind: LotaProvider
    listKind: LotaProviderList
    plural: lotaproviders
    singular: lotaprovider
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.source
      name: Source
      type: string
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.kinds
      name: Kinds
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: LotaProvider installs a Terraform provider and gives each of
          its resources a kind.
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
            description: LotaProviderSpec says which provider to run, with what settings,
              and for whom.
            properties:
              allowedNamespaces:
                description: Other namespaces whose objects may use this provider;
                  * for all.
                items:
                  type: string
                type: array
              allowedPaths:
                description: Files and folders that the provider may read and write
                  inside the sandbox.
                items:
                  pattern: ^/
                  type: string
                type: array
              concurrency:
                description: 'The most operations at once, across all its kinds and
                  accounts, up to 128. Default: 8 on Workspace, 16 on Direct.'
                format: int32
                maximum: 128
                minimum: 1
                type: integer
              dataSources:
                description: 'The data sources that get a kind. Default: none.'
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
                type: object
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
              engine:
                description: 'How the provider is driven. It can be switched at any
                  time. Default: the operator''s --default-engine.'
                enum:
                - Workspace
                - Direct
                type: string
              env:
                description: The environment of the provider's process. Variables
                  that steer Terraform itself, such as TF_LOG, are refused.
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
              expectIDs:
                additionalProperties:
                  type: string
                description: For each Terraform type, the lifecycle.expectID of objects
                  that set none.
                type: object
              fingerprint:
                description: 'Values that identify the server or the account. Default:
                  the account''s id for hashicorp/aws, and none for others.'
                properties:
                  arguments:
                    description: Its arguments, if it needs any.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  dataSource:
                    description: The data source's Terraform type, such as aws_caller_identity.
                    minLength: 1
                    type: string
                  paths:
                    description: The paths of the attributes, such as account_id.
                    items:
                      type: string
                    maxItems: 20
                    minItems: 1
                    type: array
                required:
                - dataSource
                - paths
                type: object
              name:
                description: The Terraform provider, such as postgresql. Its kinds
                  are in the API group <name>.lota-operator.io. It cannot be changed.
                maxLength: 63
                pattern: ^[a-z]([a-z0-9-]*[a-z0-9])?$
                type: string
                x-kubernetes-validations:
                - message: name is immutable
                  rule: self == oldSelf
                - message: lotaprovider is the API group of LotaProvider itself
                  rule: self != 'lotaprovider'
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
              podIdentity:
                description: |-
                  Whether the provider gets the cloud identity of the operator's pod. Whoever can use the provider may be able to read
                  its token. Default: only a cloud's own providers, such as hashicorp/aws, get it, and only for that cloud.
                type: boolean
              process:
                description: How the provider's process is run.
                properties:
                  logLevel:
                    description: 'How much of the provider''s own log goes to the
                      operator''s: off, error, warn, info, debug or trace. Default:
                      off.'
                    x-kubernetes-preserve-unknown-fields: true
                  maxAge:
                    description: |-
                      The age from which a process takes no more calls, such as 5m. Keep it below the
                      life of any credential that the provider makes when it starts. Default: 10m.
                    pattern: ^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h)){1,4}$
                    type: string
                  shared:
                    description: 'Whether operations share one warm process. With
                      false, each starts its own. Default: true.'
                    type: boolean
                type: object
              resources:
                description: 'The resources that get a kind. Default: all.'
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
              schema:
                description: The provider's own settings.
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
              source:
                description: |-
                  The registry address, such as cyrilgdn/postgresql; with no host, in the CLI's own registry. It cannot be changed. Default: hashicorp/<name>,
                  or the home of a well-known provider (for postgresql before 1.7.2, terraform-providers/postgresql).
                maxLength: 255
                type: string
              suspend:
                description: Pause all work on its objects, deletion included, and
                  on those of the modules that use it. An operation that has begun
                  runs to its end.
                type: boolean
              version:
                description: The exact version, such as 1.26.0 or v1.26.0. A range
                  is refused, because a restore would then upgrade state silently.
                type: string
            required:
            - name
            - version
            type: object
            x-kubernetes-validations:
            - message: source is immutable
              rule: '(has(self.source) ? self.source : "") == (has(oldSelf.source)
                ? oldSelf.source : "")'
          status:
            default: {}
            description: LotaProviderStatus says how far the installation has come.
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
              failedKinds:
                description: The first kinds that could not be installed.
                items:
                  description: FailedKind is a kind that could not be installed, and
                    why.
                  properties:
                    kind:
                      type: string
                    message:
                      type: string
                  required:
                  - kind
                  - message
                  type: object
                type: array
              kinds:
                description: How many kinds are installed and watched.
                format: int32
                type: integer
              lastHandledReconcile:
                description: The last value of the reconcile annotation that was acted
                  on.
                type: string
              observedGeneration:
                default: -1
                description: The generation that this status is about; -1 until the
                  operator has seen the object.
                format: int64
                type: integer
              selectedKinds:
                description: How many kinds are selected.
                format: int32
                type: integer
              servedBy:
                description: The Lease of the shard that serves this provider.
                type: string
              source:
                description: The full registry address.
                type: string
              version:
                description: The last version that was installed, and took the settings.
                type: string
              warnings:
                description: What the provider warns of in its settings, less everything
                  secret.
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
