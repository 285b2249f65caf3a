package pool

import (
	"context"
	"errors"
	"io"

	"github.com/zclconf/go-cty/cty"
	"google.golang.org/grpc"

	"github.com/lota-operator/lota/internal/runner"
	"github.com/lota-operator/lota/internal/runner/tfplugin"
	"github.com/lota-operator/lota/internal/tfschema"
)

// ErrCannotList is the error for a type that the provider has no list resource for.
var ErrCannotList = errors.New("the provider cannot list this type")

// List asks a list resource, with no filter, for all that it finds. It is the one call whose reply is a stream.
func (s *Session) List(ctx context.Context, typeName string, limit int) (found []*tfplugin.ListResource_Event, err error) {
	schema := s.Lists[typeName]
	if schema == nil || s.Identities[typeName].Schema == nil {
		return nil, ErrCannotList
	}
	unset := map[string]cty.Value{} // a null is sent the same whatever its type
	for _, attribute := range schema.GetBlock().GetAttributes() {
		unset[attribute.GetName()] = cty.NullVal(cty.String)
	}
	for _, block := range schema.GetBlock().GetBlockTypes() {
		unset[block.GetTypeName()] = cty.NullVal(cty.String)
	}
	request := &tfplugin.ListResource_Request{TypeName: typeName, Limit: int64(limit)}
	if request.Config, err = tfplugin.Encode(cty.ObjectVal(unset), cty.ObjectVal(unset).Type()); err != nil {
		return nil, err
	}

	l, err := s.acquire(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer l.release(false)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := l.process.client
	stream, err := c.conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, c.method("ListResource"))
	if err == nil {
		err = errors.Join(stream.SendMsg(request), stream.CloseSend())
	}
	for err == nil && len(found) < limit {
		event := &tfplugin.ListResource_Event{}
		if err = stream.RecvMsg(event); err != nil {
			break
		}
		refusals, warnings := sortOut(event.GetDiagnostic(), tfschema.NewBlock(nil))
		if s.use.Warnings.Add(warnings); refusals != nil {
			return nil, refusals
		}
		if event.GetIdentity() != nil {
			found = append(found, event)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, runner.Failure("The provider failed to list "+typeName, err.Error())
	}
	return found, nil
}
