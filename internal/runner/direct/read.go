package direct

import (
	"context"
	"fmt"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
	"github.com/lota-operator/lota/internal/tfstate"
)

// find imports a resource, or returns nil. Most providers only note the id, so the read after it is what finds out.
func (o operation) find(ctx context.Context, at runner.Locator) (_ *tfstate.Instance, err error) {
	request := &tfplugin.ImportResourceState_Request{TypeName: o.Resource.Name, Id: at.ID, ClientCapabilities: tfplugin.Capabilities}
	if at.ID == "" {
		if request.Identity, err = o.encodeIdentity(at.Identity); err != nil {
			return nil, err
		}
	}
	var imported tfplugin.ImportResourceState_Response
	if err := o.session.Call(ctx, "ImportResourceState", request, &imported); len(imported.GetDiagnostics()) > 0 && err != nil {
		return nil, runner.Unimportable{Err: err}
	} else if err != nil {
		return nil, err
	}
	found := o.nothing()
	switch all := imported.GetImportedResources(); {
	case len(all) > 1:
		return nil, runner.Failure("Cannot import", fmt.Sprintf("the id stands for %d resources where one is expected", len(all)))
	case len(all) == 1:
		found = object{private: all[0].GetPrivate(), identity: all[0].GetIdentity()}
		if found.value, err = decode(all[0].GetState(), o.Resource.Type); err != nil {
			return nil, err
		}
	}
	if found, err = o.refresh(ctx, found); err != nil {
		return nil, err
	}
	return o.store(found, false)
}

func (o operation) readData(ctx context.Context) (*tfstate.Instance, error) {
	err := o.validate(ctx)
	if err != nil {
		return nil, err
	}
	e := o.encoder()
	config := e.encode(o.Config)
	var read tfplugin.ReadDataSource_Response
	err = o.ask(ctx, e, "ReadDataSource",
		&tfplugin.ReadDataSource_Request{TypeName: o.Resource.Name, Config: config, ProviderMeta: o.meta(), ClientCapabilities: tfplugin.Capabilities}, &read)
	if err != nil {
		return nil, err
	}
	value, err := o.decodeState(read.GetState())
	if err != nil {
		return nil, err
	}
	if value.IsNull() {
		return nil, runner.Failure("The provider found nothing", "")
	}
	return o.store(object{value: value}, false)
}
