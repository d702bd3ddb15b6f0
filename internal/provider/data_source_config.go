package provider

import "github.com/hashicorp/terraform-plugin-framework/datasource"

func configDataSources() []func() datasource.DataSource { return nil }
