package v1alpha1

// docs/reference/reasons.md is generated from the comments in this file.

// Objects. These are the reasons of their Ready condition.
const (
	// ReasonReady means that the present spec is applied.
	ReasonReady = "Ready"

	// ReasonProgressing means that work has run for more than two seconds, or that LOTA is looking for the result of a create that was cut off.
	// Or the object waits for a turn, for memory or for another change, and its message says which: see docs/operations.md#turns-and-memory.
	// If LOTA has finished with a deleted object that still exists, the message names the other finalizers that keep it.
	//
	// Wait, unless the message says that saving the state fails. Then fix that cause, and do not restart the operator, which holds the
	// only copy. If an object has no status at all for long, no operator serves its provider's shard.
	ReasonProgressing = "Progressing"

	// ReasonSuspended means that `spec.lifecycle.suspend` is set, or `spec.suspend` of the LotaProvider or LotaModule that the message names.
	// That pauses a deletion too. Unset it.
	ReasonSuspended = "Suspended"

	// ReasonProviderNotReady means that the LotaProvider or LotaModule is missing, is not installed, lacks its settings, has a mistake in its spec, or
	// is being deleted. Run `kubectl describe` on it. Nothing is changed meanwhile.
	ReasonProviderNotReady = "ProviderNotReady"

	// ReasonProviderNotAllowed means that the LotaProvider or LotaModule does not serve this namespace, does not select this type, or has
	// another `spec.name`. Its owner can add to `allowedNamespaces` or `resources`, or label the namespace. Or the namespace lacks a label that a
	// template needs: see docs/accounts.md. Or the operator has no sandbox, and so serves no other namespace: see docs/concepts/security.md#the-sandbox.
	// Until then the resource is neither changed nor destroyed.
	//
	// On a LotaProvider it means that `--allowed-providers` does not list the source, and on a LotaModule that it may not use a provider of another namespace.
	ReasonProviderNotAllowed = "ProviderNotAllowed"

	// ReasonInvalidSpec means that the field which the message names has a mistake. Correct it.
	ReasonInvalidSpec = "InvalidSpec"

	// ReasonDenied means that a rule does not allow the object's arguments, its plan or its import, or that no rule covers that import: see docs/tenants.md.
	// Change the spec or its sources, or ask the rule's owner. The resource is left as it is.
	ReasonDenied = "Denied"

	// ReasonMoved means that another object has taken the resource. Delete this one, which destroys nothing.
	ReasonMoved = "Moved"

	// ReasonWaitingForInput means that a Secret, a ConfigMap, a key or an object that the message names is missing, is not Ready, or is not shared with
	// this namespace. Supply it, and the wait ends by itself. If the named object waits for another, the message quotes the one at the end of the chain.
	ReasonWaitingForInput = "WaitingForInput"

	// ReasonDependencyCycle means that the objects in the message wait for each other. Remove one reference. They can be deleted without breaking the cycle first.
	ReasonDependencyCycle = "DependencyCycle"

	// ReasonAwaitingApproval means that a plan waits for a person. Run `kubectl lota plan`, and then undo the change or approve it: see
	// docs/approvals.md#review-a-plan-that-waits.
	ReasonAwaitingApproval = "AwaitingApproval"

	// ReasonPlanFailed means that the provider refused the arguments, could not log in, or could not read or import the resource. Or the API server has
	// failed six times in a row. The message quotes the error, and `status.warnings` may say more. It is retried. To see the provider's own log,
	// set its `process.logLevel`.
	ReasonPlanFailed = "PlanFailed"

	// ReasonApplyFailed quotes the provider's own error. It is retried. For "already exists", adopt the resource with `importID`; deleting the failed
	// object leaves the existing resource alone. For a failed destroy, edit the spec if an argument forbids it. If the operator "has no program", see
	// docs/install.md#adding-a-program-to-the-image.
	ReasonApplyFailed = "ApplyFailed"

	// ReasonNotConverging means that the same repair was planned three times in a row, and is now tried ever more rarely. Usually the provider reads a
	// value back in another form: write it as `status.plan` shows it, or add the path to `ignoreChanges`. Otherwise something else keeps changing or
	// removing the resource. That can be another object: a `postgresql_role` with no `roles` undoes each `postgresql_grant_role`.
	ReasonNotConverging = "NotConverging"

	// ReasonDrifted means that in mode `Observe` the resource differs from the spec, or is gone. Edit the spec, or set `mode: Manage`. That also resets
	// the arguments that the spec leaves out, so set `requireApproval: Always` with it to see the plan first.
	ReasonDrifted = "Drifted"

	// ReasonCreateOutcomeUnknown means that a create was cut off by a crash, an interrupt or a timeout. Look for a resource made at the time in the
	// message. If there is one, set `importID`, or for a module `imports`. If not, approve the plan. A deleted object waits until you set either
	// `importID`, and LOTA then destroys that resource, or `onDelete: Orphan`. To have LOTA look by itself next time, see
	// docs/concepts/safety.md#a-create-that-is-cut-off.
	ReasonCreateOutcomeUnknown = "CreateOutcomeUnknown"

	// ReasonStateLost means that the object has had a record, and that this is now missing or damaged. Restore it, set `importID`, or approve the plan to
	// create the resource again. If the message names a version in the store, roll back to that: see docs/backup.md#recover.
	ReasonStateLost = "StateLost"

	// ReasonStateTooNew means that a newer provider, or a newer LOTA, wrote the state. It is untouched. Upgrade again to the version in the message.
	ReasonStateTooNew = "StateTooNew"

	// ReasonStateMayBeOld means that the record comes from a copy, and that values which are in use may be newer: see
	// docs/backup.md#what-follows-a-restore-or-a-rollback. Restore a newer copy, or accept this one with the command in the message. To get a fresh
	// password after that, replace its resource.
	ReasonStateMayBeOld = "StateMayBeOld"

	// ReasonNewInstallation means that LOTA cannot tell whether the cluster is new. Give it the old state, or run `kubectl lota state init`: see
	// docs/backup.md#a-new-cluster-waits.
	ReasonNewInstallation = "NewInstallation"

	// ReasonStandby means that another cluster owns the store. The message says what the object would do after `kubectl lota state takeover`: see
	// docs/backup.md#move-to-another-cluster.
	ReasonStandby = "Standby"

	// ReasonStoreUnavailable means that the store does not answer, is full, has been emptied, or needs another key. The message has the cause, and so
	// has `kubectl lota state status`. Changes go on by themselves once that is mended.
	ReasonStoreUnavailable = "StoreUnavailable"

	// ReasonInUse means that a deletion waits for the objects or LotaProviders that the message names. Delete them, remove their references, or for those in
	// other namespaces withdraw the `share`. Or a replacement keeps the old resource until those objects have moved to the new one. Then see why they are
	// not Ready, or approve the plan to destroy the old one now.
	ReasonInUse = "InUse"

	// ReasonDeletionBlocked means that `onDelete` is `Block`. Set it to `Destroy` or `Orphan`.
	ReasonDeletionBlocked = "DeletionBlocked"

	// ReasonConflict means that another record holds the imported id; or that a tenant's create would land on something that it may not import; or that an
	// earlier object of this name left a record of another provider; or that `writeSecret` names a Secret which the object does not own. The message names the other party.
	//
	// On a LotaProvider or a LotaModule it means that the API group belongs to another source, or that a CRD which LOTA did not make is in the way.
	ReasonConflict = "Conflict"
)

// LotaProviders and LotaModules. They have some of the reasons above, and these.
const (
	// ReasonInstallFailed means that the CLI, the provider or the module could not be downloaded, verified or started. For an unknown version, the message
	// lists the versions that exist. It is retried.
	ReasonInstallFailed = "InstallFailed"

	// ReasonRolloutStopped means that the new revision of a LotaModule has broken more objects than `maxFailures` allows, or was undone. Every object stays on
	// the revision that it has, and is served as before. The message names the first object and its failure, `kubectl lota rollout status` lists them all,
	// and `kubectl lota logs` has the apply. Correct the module, revert it, or undo or resume the rollout: see docs/releases.md#how-a-rollout-goes.
	ReasonRolloutStopped = "RolloutStopped"

	// ReasonSourceChanged means that a LotaModule's source gives other files than before, though its spec is the same. Someone may have moved a tag. Review
	// the files, and then put the old ones back, name another version, or run the command in the message. Objects are served from the old files meanwhile.
	ReasonSourceChanged = "SourceChanged"

	// ReasonTooManyKinds means that a provider has more than 300 kinds, and no `include`: see docs/provider.md#pick-its-kinds.
	ReasonTooManyKinds = "TooManyKinds"

	// ReasonKindsFailed means that the API server refused the CRDs in `status.failedKinds`, or has not listed their objects in two minutes, or that the
	// operator has no role for their group. The other kinds are served. While a kind is not listed, for another cause than a role, previews are refused,
	// since they could miss its objects. The status follows within four minutes of a repair.
	ReasonKindsFailed = "KindsFailed"
)
