// Command testprovider is the Terraform provider lotatest, which does on demand
// what no real provider does. It speaks protocol 6, and its outside world is a
// directory, the setting root, with one JSON file for each resource.
//
// Each time that it is configured it adds its process id to the file configured
// there, and then fails if the file refuse exists, or dies if the file die does.
// The setting token is logged then, and warned of if it starts with "old".
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-log/tflog"
)

func main() {
	framework := providerserver.NewProtocol6(&testProvider{})
	err := tf6server.Serve("registry.terraform.io/lota/lotatest", func() tfprotov6.ProviderServer { return withRaw{framework()} })
	if err != nil {
		log.Fatal(err)
	}
}

type testProvider struct{ world world }

type settings struct {
	Root    types.String `tfsdk:"root"`
	Retries types.Int64  `tfsdk:"retries"`
	Token   types.String `tfsdk:"token"`
	// Seconds is the life of the credential that it makes when it is configured.
	Seconds types.Int64 `tfsdk:"credential_seconds"`
}

func (*testProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "lotatest"
}

func (*testProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema.Attributes = map[string]schema.Attribute{
		"root":               schema.StringAttribute{Required: true},
		"retries":            schema.Int64Attribute{Optional: true},
		"token":              schema.StringAttribute{Optional: true, Sensitive: true},
		"credential_seconds": schema.Int64Attribute{Optional: true},
	}
}

func (*testProvider) ValidateConfig(ctx context.Context, req provider.ValidateConfigRequest, resp *provider.ValidateConfigResponse) {
	var s settings
	resp.Diagnostics = req.Config.Get(ctx, &s)
	if s.Retries.ValueInt64() < 0 {
		resp.Diagnostics.AddAttributeError(path.Root("retries"), "Bad setting", "It cannot be negative.")
	}
}

func (p *testProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	var s settings
	resp.Diagnostics = req.Config.Get(ctx, &s)
	p.world.root = s.Root.ValueString()
	if !s.Seconds.IsNull() {
		p.world.expires = time.Now().Add(time.Duration(s.Seconds.ValueInt64()) * time.Second)
	}
	tflog.Info(ctx, "Logging in with "+s.Token.ValueString(), map[string]any{"token": s.Token.ValueString()})
	tflog.Trace(ctx, "A small detail")
	if strings.HasPrefix(s.Token.ValueString(), "old") {
		resp.Diagnostics.AddAttributeWarning(path.Root("token"), "Expires soon", "Replace "+s.Token.ValueString())
	}
	report(&resp.Diagnostics, p.world.appendLine("configured", fmt.Sprint(os.Getpid())))
	switch {
	case p.world.has("refuse"):
		resp.Diagnostics.AddError("Connection refused", "The world is closed.")
	case p.world.has("die"):
		panic("told to die")
	}
}

func (p *testProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		func() resource.Resource { return thing{&p.world} },
		func() resource.Resource { return fault{&p.world} },
		func() resource.Resource { return entry{&p.world} },
	}
}

func (p *testProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{func() datasource.DataSource { return probe{} }}
}
