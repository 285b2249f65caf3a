package direct

import (
	"context"
	"fmt"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
	"github.com/lota-operator/lota/internal/tfstate"
)

// adopt imports a resource. Most providers only note the id, so the read after it is what finds out.
func (o operation) adopt(ctx context.Context, id string) (*tfstate.Instance, error) {
	var imported tfplugin.ImportResourceState_Response
	err := o.session.Call(ctx, "ImportResourceState",
		&tfplugin.ImportResourceState_Request{TypeName: o.Resource.Name, Id: id, ClientCapabilities: tfplugin.Capabilities}, &imported)
	if err != nil {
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
	if found.value.IsNull() {
		return nil, runner.Failure("Cannot import a non-existent resource", "the provider found nothing with this id")
	}
	return o.store(found, false)
}

func (o operation) readData(ctx context.Context) (*tfstate.Instance, error) {
	e := o.encoder()
	config := e.encode(o.Config)
	err := o.ask(ctx, e, "ValidateDataResourceConfig",
		&tfplugin.ValidateDataResourceConfig_Request{TypeName: o.Resource.Name, Config: config}, &tfplugin.ValidateDataResourceConfig_Response{})
	if err != nil {
		return nil, err
	}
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
