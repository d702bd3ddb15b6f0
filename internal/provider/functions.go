package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/natscontract/terraform-provider-natscontract/internal/topology/subject"
)

var _ function.Function = subjectFunction{}

// subjectFunction is a function whose first argument is a channel, or a string that stands for one.
type subjectFunction struct {
	name       string
	definition function.Definition
	// fromText reads a first argument that is a string.
	fromText func(string) (subject.Family, error)
	// run gives the result. An error is the fault of the second argument.
	run func(first subject.Family, second attr.Value) (any, error)
}

func subjectFunctions() []func() function.Function {
	const entry = "An entry of a `natscontract_bundle`'s `channels`, or "
	channel := function.DynamicParameter{Name: "channel", MarkdownDescription: entry + "an address such as `orders.{region}` whose parameters take any token."}
	filter := func(name string) function.Parameter {
		return function.DynamicParameter{Name: name, MarkdownDescription: entry + "a filter such as `orders.*.>`."}
	}
	literal := function.StringParameter{Name: "subject", MarkdownDescription: "A subject without wildcards."}

	var constructors []func() function.Function
	for _, f := range []subjectFunction{
		{"render_subject", function.Definition{
			Summary:             "Build a channel's subject from parameter values",
			MarkdownDescription: "Returns the subject of a channel for the given values. Each must be in its parameter's domain, so none can add a token or a wildcard.",
			Parameters: []function.Parameter{channel, function.MapParameter{
				Name: "values", ElementType: types.StringType, MarkdownDescription: "A value for each of the channel's parameters, and no others.",
			}},
			Return: function.StringReturn{},
		}, familyOfAddress, renderSubject},
		{"parse_subject", function.Definition{
			Summary:             "Read parameter values from a channel's subject",
			MarkdownDescription: "Returns the value of each parameter in a subject. A subject that is not of the channel is an error; `subject_matches` tests for that.",
			Parameters:          []function.Parameter{channel, literal},
			Return:              function.MapReturn{ElementType: types.StringType},
		}, familyOfAddress, parseSubject},
		{"subject_matches", function.Definition{
			Summary:             "Test whether a subject belongs to a channel or filter",
			MarkdownDescription: "Returns whether a filter matches a subject, as the server would decide. For a channel, each parameter's value must also be in its domain.",
			Parameters:          []function.Parameter{filter("filter"), literal},
			Return:              function.BoolReturn{},
		}, familyOfFilter, subjectMatches},
		{"subjects_overlap", function.Definition{
			Summary:             "Test whether two channels or filters share a subject",
			MarkdownDescription: "Returns whether some subject belongs to both arguments. A channel's parameters range over their domains only.",
			Parameters:          []function.Parameter{filter("a"), filter("b")},
			Return:              function.BoolReturn{},
		}, familyOfFilter, subjectsOverlap},
	} {
		constructors = append(constructors, func() function.Function { return f })
	}
	return constructors
}

func (f subjectFunction) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = f.name
}

func (f subjectFunction) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = f.definition
}

func (f subjectFunction) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	var first, second attr.Value
	if resp.Error = req.Arguments.Get(ctx, &first, &second); resp.Error != nil {
		return
	}
	family, err := familyOfArgument(first, f.fromText)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(0, err.Error())
		return
	}
	result, err := f.run(family, second)
	if err != nil {
		resp.Error = function.NewArgumentFuncError(1, err.Error())
		return
	}
	resp.Error = resp.Result.Set(ctx, result)
}

func renderSubject(family subject.Family, given attr.Value) (any, error) {
	values, err := stringMembers(given)
	if err != nil {
		return nil, err
	}
	return family.Render(values)
}

func parseSubject(family subject.Family, given attr.Value) (any, error) {
	return family.Parse(given.(types.String).ValueString())
}

func subjectMatches(family subject.Family, given attr.Value) (any, error) {
	text := given.(types.String).ValueString()
	if err := subject.CheckSubject(text); errors.Is(err, subject.ErrWildcard) {
		return nil, fmt.Errorf("the subject %q %w; the filter comes first, and subjects_overlap compares two filters", text, err)
	} else if err != nil {
		return nil, fmt.Errorf("the subject %q %w", text, err)
	}
	_, err := family.Parse(text)
	return err == nil, nil
}

func subjectsOverlap(family subject.Family, given attr.Value) (any, error) {
	other, err := familyOfArgument(given, familyOfFilter)
	return err == nil && family.Overlaps(other), err
}

func familyOfAddress(address string) (subject.Family, error) {
	return subject.ParseAddress(address, nil)
}

func familyOfFilter(filter string) (subject.Family, error) {
	if err := subject.CheckFilter(filter); err != nil {
		return subject.Family{}, fmt.Errorf("the filter %q %w", filter, err)
	}
	family := subject.FromFilter(filter)
	for _, part := range family.Parts {
		if _, ok := subject.ParameterName(part.Text); ok {
			return subject.Family{}, fmt.Errorf("%q is a channel's address and no filter; pass the whole entry of channels, or write * for %s", filter, part.Text)
		}
	}
	return family, nil
}

func familyOfArgument(argument attr.Value, fromText func(string) (subject.Family, error)) (subject.Family, error) {
	value := argument.(types.Dynamic).UnderlyingValue()
	if text, ok := value.(types.String); ok {
		return fromText(text.ValueString())
	}
	entry := members(value)
	if entry["address"] != nil && entry["address"].IsNull() {
		return subject.Family{}, errors.New("the channel has no address, so it has no subjects")
	}
	address, ok := entry["address"].(types.String)
	if !ok {
		return subject.Family{}, errors.New("pass a string, or one entry of a natscontract_bundle's channels")
	}
	texts, err := stringMembers(entry["parameters"])
	if err != nil {
		return subject.Family{}, err
	}
	domains := make(map[string]subject.Domain, len(texts))
	for name, text := range texts {
		if domains[name], err = subject.ParseDomain(text); err != nil {
			return subject.Family{}, fmt.Errorf("the parameter %q: %w", name, err)
		}
	}
	return subject.ParseAddress(address.ValueString(), domains)
}

// members reads a map or an object: a value that has passed through an output or a variable may be either.
func members(value attr.Value) map[string]attr.Value {
	switch v := value.(type) {
	case types.Object:
		return v.Attributes()
	case types.Map:
		return v.Elements()
	default:
		return nil
	}
}

func stringMembers(value attr.Value) (map[string]string, error) {
	texts := map[string]string{}
	for name, member := range members(value) {
		text, ok := member.(types.String)
		if !ok || text.IsNull() {
			return nil, fmt.Errorf("the parameter %q must be given as a string", name)
		}
		texts[name] = text.ValueString()
	}
	return texts, nil
}
