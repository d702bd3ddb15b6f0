package provider

import "github.com/hashicorp/terraform-plugin-framework/datasource"

func permissionDataSources() []func() datasource.DataSource { return nil }
