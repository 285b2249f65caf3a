package v1alpha1

// Finalizer holds an object, or a LotaProvider, until LOTA is done with it.
const Finalizer = Domain + "/finalizer"

// FieldManager owns the fields that the operator writes.
const FieldManager = "lota-operator"

// Annotations that users set on an object.
const (
	// AnnotationApprove approves, once, the plan whose id is its value.
	AnnotationApprove = Domain + "/approve"
	// AnnotationApprovedBy is that id, a space, and the name that its author gives.
	AnnotationApprovedBy = Domain + "/approved-by"
	// AnnotationRollout pauses, resumes or undoes a LotaModule's rollout, once for each new value.
	AnnotationRollout = Domain + "/rollout"
	// AnnotationReconcile asks for a check now, once for each new value.
	AnnotationReconcile = Domain + "/reconcile"
	// AnnotationReplace asks for a replacement, once for each new value.
	AnnotationReplace = Domain + "/replace"
	// AnnotationUntaint keeps a half-created resource, once for each new value.
	AnnotationUntaint = Domain + "/untaint"
	// AnnotationForget gives up on the old copy, or the create beside one, whose key is its value.
	AnnotationForget = Domain + "/forget"
	// AnnotationAcceptRestore takes the values of the restored record whose key is its value.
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

// Reasons of the Ready condition.
const (
	ReasonReady                = "Ready"
	ReasonProgressing          = "Progressing"
	ReasonSuspended            = "Suspended"
	ReasonProviderNotReady     = "ProviderNotReady"
	ReasonProviderNotAllowed   = "ProviderNotAllowed"
	ReasonInvalidSpec          = "InvalidSpec"
	ReasonWaitingForInput      = "WaitingForInput"
	ReasonDependencyCycle      = "DependencyCycle"
	ReasonAwaitingApproval     = "AwaitingApproval"
	ReasonPlanFailed           = "PlanFailed"
	ReasonApplyFailed          = "ApplyFailed"
	ReasonNotConverging        = "NotConverging"
	ReasonDrifted              = "Drifted"
	ReasonCreateOutcomeUnknown = "CreateOutcomeUnknown"
	ReasonStateLost            = "StateLost"
	ReasonStateTooNew          = "StateTooNew"
	ReasonStateMayBeOld        = "StateMayBeOld"
	ReasonStandby              = "Standby"
	ReasonNewInstallation      = "NewInstallation"
	ReasonStoreUnavailable     = "StoreUnavailable"
	ReasonInUse                = "InUse"
	ReasonDeletionBlocked      = "DeletionBlocked"
	ReasonConflict             = "Conflict"
	ReasonDenied               = "Denied"
	ReasonMoved                = "Moved"

	// Only a LotaProvider or a LotaModule has these.
	ReasonInstallFailed  = "InstallFailed"
	ReasonTooManyKinds   = "TooManyKinds"
	ReasonKindsFailed    = "KindsFailed"
	ReasonSourceChanged  = "SourceChanged"
	ReasonRolloutStopped = "RolloutStopped"
)
