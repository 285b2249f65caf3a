image:
  # Where you pushed the image that the Dockerfile builds.
  repository: lota-operator
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Pods of each Deployment. One leads, and the others stand by.
replicas: 1
# One more Deployment for each name. It serves the LotaProviders labelled lota-operator.io/shard: NAME.
shards: []

# Workspace or Direct, for LotaProviders that set no spec.engine.
defaultEngine: Workspace
# Globs over the provider sources that may be installed, such as hashicorp/*. Empty allows all.
allowedProviders: []
# Confine providers with Landlock. On nodes without it, only false lets a provider or a module serve other namespaces.
sandbox: true
# How long running work may take to finish after SIGTERM. The pod's grace period is 30 s longer.
shutdownTimeoutSeconds: 300
# More flags for the operator, such as --operation-timeout=2h.
extraArgs: []

# A copy of all state that outlives the cluster. docs/backup.md says how to set it up.
state:
  # A bucket, such as s3://my-bucket/prod?region=eu-west-1, gs://… or azblob://…, or file:///… on one of extraVolumes.
  store: ""
  # A Secret of yours in the release's namespace, with age keys under key.txt. Keep a copy outside the cluster.
  keySecret: ""

rbac:
  # Provider names (spec.name), such as [postgresql, random]. With a list, the chart renders their
  # roles and the operator has no rights on ClusterRoles. Without, it writes them and needs escalate.
  providers: []
  # The ServiceAccounts whose tokens LotaProviders may ask for, such as [{namespace: platform, names: [lota]}].
  # Without names, all of that namespace.
  tokens: []

# Where providers come from in place of their registry. Set at most one.
mirror:
  # An https network mirror.
  url: ""
  # A volume in Terraform's mirror layout, such as {persistentVolumeClaim: {claimName: providers}}.
  volume: {}

cache:
  # A PersistentVolumeClaim that keeps installed providers. Without one, each new pod installs them again.
  claimName: ""

workspaces:
  # Workspaces hold secrets, so they are kept in memory.
  sizeLimit: 1Gi

# For workload identity, proxies and private CAs.
serviceAccount:
  annotations: {}
podLabels: {}
podAnnotations: {}
env: []
extraVolumes: []
extraVolumeMounts: []

# These fit one aws LotaProvider: two of its processes while one replaces the other, and two
# versions on disk during an upgrade. Small providers need a tenth of this.
# No memory limit: a kill during a create leaves its outcome unknown, and needs a person.
resources:
  requests:
    cpu: 100m
    memory: 2Gi
    ephemeral-storage: 4Gi
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ""

monitoring:
  # These two need the Prometheus Operator's CRDs.
  podMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Labels by which your Prometheus selects the PodMonitor and the PrometheusRule.
  labels: {}
