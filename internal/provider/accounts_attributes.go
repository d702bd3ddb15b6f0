package provider

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// accountType is the type of one value of the map accounts, which natscontract_accounts gives and natscontract_deployment takes.
var accountType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"public_key": types.StringType,
	"exports": types.ListType{ElemType: types.ObjectType{AttrTypes: map[string]attr.Type{
		"subject": types.StringType, "type": types.StringType, "response_type": types.StringType, "token_req": types.BoolType,
		"accounts": types.ListType{ElemType: types.StringType}, "reason": types.StringType,
	}}},
	"imports": types.ListType{ElemType: types.ObjectType{AttrTypes: map[string]attr.Type{
		"account": types.StringType, "subject": types.StringType, "local_subject": types.StringType, "type": types.StringType, "reason": types.StringType,
	}}},
	"jwt_json": types.StringType,
	"config":   types.StringType,
}}

// accountModel is a value of accountType. A string that does not apply is null.
type accountModel struct {
	PublicKey types.String  `tfsdk:"public_key"`
	Exports   []exportModel `tfsdk:"exports"`
	Imports   []importModel `tfsdk:"imports"`
	JWTJSON   types.String  `tfsdk:"jwt_json"`
	Config    types.String  `tfsdk:"config"`
}

type exportModel struct {
	Subject      string       `tfsdk:"subject"`
	Type         string       `tfsdk:"type"`
	ResponseType types.String `tfsdk:"response_type"`
	TokenReq     types.Bool   `tfsdk:"token_req"`
	Accounts     []string     `tfsdk:"accounts"`
	Reason       types.String `tfsdk:"reason"`
}

type importModel struct {
	Account      string       `tfsdk:"account"`
	Subject      string       `tfsdk:"subject"`
	LocalSubject types.String `tfsdk:"local_subject"`
	Type         string       `tfsdk:"type"`
	Reason       types.String `tfsdk:"reason"`
}

// newAccountModel leaves jwt_json and config null.
func newAccountModel(a account.Account) accountModel {
	model := accountModel{PublicKey: nullIfEmpty(a.PublicKey), Exports: make([]exportModel, len(a.Exports)), Imports: make([]importModel, len(a.Imports))}
	for i, e := range a.Exports {
		model.Exports[i] = exportModel{
			Subject: e.Subject, Type: string(e.Type), ResponseType: nullIfEmpty(string(e.ResponseType)), TokenReq: types.BoolValue(true),
			Accounts: e.Accounts, Reason: types.StringValue(e.Reason),
		}
	}
	for i, m := range a.Imports {
		model.Imports[i] = importModel{
			Account: m.Account, Subject: m.Subject, LocalSubject: nullIfEmpty(m.LocalSubject), Type: string(m.Type), Reason: types.StringValue(m.Reason),
		}
	}
	return model
}

// decodeAccounts returns the accounts of the map, in the order of their names.
func decodeAccounts(models map[string]accountModel) []account.Account {
	var accounts []account.Account
	for _, name := range slices.Sorted(maps.Keys(models)) {
		a := account.Account{Name: name, PublicKey: models[name].PublicKey.ValueString()}
		for _, e := range models[name].Exports {
			a.Exports = append(a.Exports, account.Export{
				Subject: e.Subject, Type: account.Type(e.Type), ResponseType: account.ResponseType(e.ResponseType.ValueString()),
				Accounts: e.Accounts, Reason: e.Reason.ValueString(),
			})
		}
		for _, m := range models[name].Imports {
			a.Imports = append(a.Imports, account.Import{
				Account: m.Account, Subject: m.Subject, LocalSubject: m.LocalSubject.ValueString(), Type: account.Type(m.Type), Reason: m.Reason.ValueString(),
			})
		}
		accounts = append(accounts, a)
	}
	return accounts
}

func nullIfEmpty(text string) types.String {
	if text == "" {
		return types.StringNull()
	}
	return types.StringValue(text)
}
