package v1alpha1

// Finalizer holds an object, or a LotaProvider, until LOTA is done with it.
const Finalizer = Domain + "/finalizer"

// FieldManager owns the fields that the operator writes.
const FieldManager = "lota-operator"

// Annotations that users set. Their comments are the manual's text on them.
const (
	// AnnotationApprove approves, once, the plan whose id is its value. LOTA plans again first, and a plan that differs has another id.
	AnnotationApprove = Domain + "/approve"
	// AnnotationApprovedBy is that id, a space, and the name that its author gives.
	AnnotationApprovedBy = Domain + "/approved-by"
	// AnnotationRollout pauses, resumes or undoes a LotaModule's rollout, once for each new value. `kubectl lota rollout` sets it.
	AnnotationRollout = Domain + "/rollout"
	// AnnotationReconcile asks for a check now, once for each new value, which is echoed in `status.lastHandledReconcile`.
	AnnotationReconcile = Domain + "/reconcile"
	// AnnotationReplace asks for a replacement, which waits like any other, and stands until the old resource has gone. It acts once for
	// each new value, and the last hundred are remembered, so a revert in Git replaces nothing. For a module the value is the
	// resource's address. To make that a new value, add `@` and any text: `random_password.this@2`.
	AnnotationReplace = Domain + "/replace"
	// AnnotationUntaint keeps a resource whose creation failed half-way, once for each new value.
	AnnotationUntaint = Domain + "/untaint"
	// AnnotationForget takes an old copy, or a create whose result is unknown, out of the record. The status gives the value.
	AnnotationForget = Domain + "/forget"
	// AnnotationAcceptRestore goes on with a record that comes from a copy. The status gives the value.
	AnnotationAcceptRestore = Domain + "/accept-restore"
)

// Annotations that LOTA sets.
const (
	// AnnotationLineage marks an object that has had a state record, so that a
	// lost record is not mistaken for a new object.
	AnnotationLineage = Domain + "/lineage"
	// AnnotationLineageOf is a digest of the name that the lineage was given to, so that a copy of the object is seen to be one.
	AnnotationLineageOf = Domain + "/lineage-of"
	// AnnotationAddress is the address that an imported object had in Terraform. An export gives it that again.
	AnnotationAddress = Domain + "/terraform-address"
	// AnnotationTerraformType is the Terraform type name of a generated CRD.
	AnnotationTerraformType = Domain + "/terraform-type"
	// AnnotationTerraformMode is "managed" on a resource's CRD, "data" on a data source's, and "module" on a module's.
	AnnotationTerraformMode = Domain + "/terraform-mode"
	// AnnotationSource is the provider source that a CRD was generated from.
	AnnotationSource = Domain + "/source"
	// AnnotationSchemas lists the provider versions whose fields a CRD holds.
	AnnotationSchemas = Domain + "/schemas"
	// AnnotationKeepsUnknown is on a CRD under which the API server takes fields that it does not know.
	AnnotationKeepsUnknown = Domain + "/keeps-unknown-fields"
	// AnnotationOwnShare is on a CRD whose field share is an argument of the resource or the module.
	AnnotationOwnShare = Domain + "/own-share"
)

// Labels.
const (
	// LabelProviderName marks a generated CRD or role with its provider's spec.name.
	LabelProviderName = Domain + "/provider-name"
	// LabelShard gives a LotaProvider, with its objects, to the operator of that --shard.
	LabelShard = Domain + "/shard"
	// LabelHoldsState is on the state namespace while it has records. An admission policy then refuses to delete it.
	LabelHoldsState = Domain + "/holds-state"
	// LabelAggregateToOperator adds a ClusterRole's rules to the operator's own.
	LabelAggregateToOperator = Domain + "/aggregate-to-operator"
)

// Condition types, as kstatus reads them.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
)

// EventProviderWarning is the reason of the Event that tells of a new entry in status.warnings.
const EventProviderWarning = "ProviderWarning"

// EventVanished is the reason of the Warning that a resource was gone, and is created again.
const EventVanished = "Vanished"
