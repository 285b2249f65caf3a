package reconcile

import (
	"cmp"
	"context"

	"github.com/lota-operator/lota/api/v1alpha1"
	"github.com/lota-operator/lota/internal/document"
	"github.com/lota-operator/lota/internal/ledger"
	"github.com/lota-operator/lota/internal/object"
	"github.com/lota-operator/lota/internal/problem"
	"github.com/lota-operator/lota/internal/rules"
)

// judge asks the rules of a LotaProvider or a LotaModule about one object.
type judge struct {
	rules  rules.Set
	object *object.Object
	// kind is the name that rules know the object's type by.
	kind      string
	arguments document.Object
	lifecycle v1alpha1.Lifecycle
	namespace object.Namespace
}

func (r Request) newJudge(ctx context.Context, arguments document.Object) (j judge, err error) {
	j = judge{r.Rules, r.Object, r.Type.Name, arguments, r.Object.LifecycleUnder(r.Terms.Defaults), object.Namespace{Name: r.Object.Namespace}}
	if j.lifecycle.RequireApproval = r.Policy().RequireApproval; r.Rules.ReadsNamespace() {
		j.namespace, err = r.Namespace(ctx)
	}
	return j, err
}

func (j judge) complete(request rules.Request) rules.Request {
	request.Types = append(request.Types, j.kind)
	request.Name, request.Namespace, request.Labels, request.Lifecycle = j.object.Name, j.namespace, j.object.Labels, j.lifecycle
	return request
}

// ask returns a problem if a rule denies a request. What names that in the message.
func (j judge) ask(request rules.Request, what string) error {
	return j.deny(what, j.rules.Check(j.complete(request)))
}

func (j judge) deny(what, denial string) error {
	if denial == "" {
		return nil
	}
	return problem.New(v1alpha1.ReasonDenied, "%s denies %s: %s", j.object.Provider(), what, denial).
		Advise("Change the spec or its sources, or ask the rule's owner. Nothing is changed meanwhile.")
}

// undecided returns a problem if a rule needs an argument that is not known yet. Nothing new may be read from the outside until it is.
func (j judge) undecided(request rules.Request) error {
	request.Arguments, request.MustDecide = j.arguments, true
	if len(j.rules) == 0 || !document.HoldsUnknown(j.arguments) || j.ask(request, "") == nil {
		return nil
	}
	return problem.New(v1alpha1.PreviewUnplanned, "A rule of %s needs a value that is not known yet", j.object.Provider())
}

// isTenant reports whether the object acts with the credentials of another namespace.
func (j judge) isTenant() bool { return j.object.Provider().Namespace != j.object.Namespace }

// checkID returns a problem if a rule denies that the object names a resource of a type by an id.
func (j judge) checkID(resourceType, id string) error {
	request := rules.Request{Types: []string{resourceType}, Arguments: j.arguments, ImportID: id}
	return cmp.Or(j.ask(request, "this"), j.undecided(request))
}

// checkImport is checkID for a resource that may be anyone's. A tenant may take such a one only where a rule has judged the id.
func (j judge) checkImport(resourceType, id string) error {
	if j.isTenant() && !j.rules.JudgesImports([]string{resourceType, j.kind}) {
		return problem.New(v1alpha1.ReasonDenied, "%s has no rule on which %s an object in another namespace may import", j.object.Provider(), resourceType).
			Advise(`Ask its owner to add one to spec.rules, such as {types: [%s], expression: 'importID == "" || importID.startsWith(object.namespace + "_")'}.`, resourceType)
	}
	return j.checkID(resourceType, id)
}

// review asks the rules about a plan. It returns the words of those that hold it, or the problem of one that denies it.
func (j job) review(ctx context.Context, p plan) ([]string, error) {
	if len(j.Rules) == 0 || len(p.Changes) == 0 || p.Goal != ledger.Converge && p.Goal != ledger.Destroy {
		return nil, nil
	}
	request := rules.Request{Arguments: j.call.Arguments}
	for _, c := range p.Changes {
		request.Types = append(request.Types, j.typeAt(c.Address.Resource))
	}
	if request = j.judge.complete(request); !j.Rules.ReviewsPlans(request.Types) {
		return nil, nil
	}
	details, err := p.details(ctx)
	if err != nil {
		return nil, err
	}
	reviewed := rules.Plan{Deletes: p.Goal == ledger.Destroy, Speculative: j.Speculative}
	for _, c := range p.Changes {
		resource := rules.Resource{Address: nameOf(c.Address), Type: j.typeAt(c.Address.Resource), Action: string(shownAction(c)), After: details[c.Address].After}
		if c.Found != nil {
			before, _ := document.Parse(c.Found.Attributes)                                                                                                        // a state is checked to be JSON when it is read
			resource.Before, _ = document.Rewrite(before, nil, func(document.Path, document.Value) (document.Value, bool) { return nil, false }).(document.Object) // less its nulls
		}
		reviewed.Resources = append(reviewed.Resources, resource)
	}
	objections := j.Rules.Review(request, reviewed)
	return objections.Holds, j.judge.deny("this plan", objections.Denial)
}
