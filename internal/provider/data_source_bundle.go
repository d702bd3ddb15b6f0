package provider

import "github.com/hashicorp/terraform-plugin-framework/datasource"

func bundleDataSources() []func() datasource.DataSource { return nil }
