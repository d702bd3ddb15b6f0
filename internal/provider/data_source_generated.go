package provider

import "github.com/hashicorp/terraform-plugin-framework/datasource"

func generatedDataSources() []func() datasource.DataSource { return nil }
