package provider

import "github.com/hashicorp/terraform-plugin-framework/function"

func subjectFunctions() []func() function.Function { return nil }
