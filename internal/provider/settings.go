package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
)

type settings struct {
	// unknown is set while any value of the provider block is not known yet.
	unknown            bool
	showValues         bool
	observationTimeout time.Duration
}

func settingsSchema() schema.Schema { return schema.Schema{} }

func decodeSettings(context.Context, tfsdk.Config, *diag.Diagnostics) settings { return settings{} }
