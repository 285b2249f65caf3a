groups:
  - name: lota
    rules:
      - alert: LotaOperatorDown
        expr: absent(up{job="lota-operator"} == 1)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No LOTA operator answers, so nothing is applied and no drift is repaired.
          description: Look at the pods of the lota-operator Deployment, and at their logs.
      - alert: LotaNoLeader
        expr: max by (name) (leader_election_master_status{job="lota-operator"}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No running operator holds the Lease {{ $labels.name }}.
          description: Its providers are not served. Look at the Lease's holder, and at the operator's logs.
      - alert: LotaStateNeedsAttention
        expr: sum by (provider, kind, reason) (lota_objects{reason=~"CreateOutcomeUnknown|StateLost|StateTooNew|StateMayBeOld|NewInstallation"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value }} {{ $labels.kind }} of {{ $labels.provider }} stopped with {{ $labels.reason }}.'
          description: LOTA will not guess. Find them with kubectl get lota -A; the Ready condition says what to do.
      - alert: LotaStoreBehind
        expr: max(lota_store_lag_seconds) > 300
        labels: {severity: critical}
        annotations:
          summary: The store lacks a result, which would be lost with the cluster.
          description: kubectl lota state status says why. Do not take the store over from another cluster meanwhile.
      - alert: LotaStoreFailing
        expr: sum(increase(lota_store_errors_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests to the store keep failing, so changes wait.
          description: kubectl lota state status has the error.
      - alert: LotaProviderNotReady
        expr: sum by (provider) (lota_providers{reason!="Ready"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The LotaProvider {{ $labels.provider }} is not Ready.
          description: Its objects wait for it. kubectl describe lotaprovider names the cause.
      - alert: LotaModuleNotReady
        expr: sum by (provider) (lota_modules{reason!="Ready"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The LotaModule {{ $labels.provider }} is not Ready.
          description: Its objects get its last good version, if there is one. kubectl describe lotamodule names the cause.
      - alert: LotaObjectsFailing
        expr: sum by (provider, kind) (lota_objects{reason=~"PlanFailed|ApplyFailed|NotConverging|InvalidSpec|Conflict|DependencyCycle|ProviderNotAllowed"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} {{ $labels.kind }} of {{ $labels.provider }} keep failing.'
          description: Find them with kubectl get lota -A; the Ready condition holds the error.
      - alert: LotaPlanWaiting
        expr: sum by (provider, action) (lota_plans_waiting) > 0
        for: 4h
        labels: {severity: info}
        annotations:
          summary: '{{ $value }} {{ $labels.action }} plans of {{ $labels.provider }} wait for approval.'
          description: Read them with kubectl lota plan -A, then approve them or revert the edit.
      - alert: LotaDriftKeepsReturning
        expr: sum by (provider, kind) (increase(lota_drift_total[30m])) > 0
        for: 2h
        labels: {severity: info}
        annotations:
          summary: Something outside LOTA keeps changing {{ $labels.kind }} resources of {{ $labels.provider }}.
          description: Stop the other writer, or leave it the field with spec.lifecycle.ignoreChanges.
      - alert: LotaSandboxOff
        expr: min(lota_sandbox_enabled) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Providers run unconfined, and can read the operator's token.
          description: Run the operator without --sandbox=false, on nodes whose kernel has Landlock.
