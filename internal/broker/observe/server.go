package observe

import (
	"cmp"
	"context"
	"slices"

	"github.com/nats-io/nkeys"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker"
	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
	"github.com/natscontract/terraform-provider-natscontract/internal/topology/account"
)

// The types of replies name only what is kept, so URLs, JWTs and tokens are never decoded.

type named struct{ Name string }

type varz struct {
	Server struct {
		ID, Name, Cluster, Domain, Ver string
		Tags                           []string
		JetStream                      bool
		FeatureFlags                   map[string]bool `json:"feature_flags"`
	}
	Data struct {
		MaxPayload    int64  `json:"max_payload"`
		SystemAccount string `json:"system_account"`
		Leafnodes     int64
		Cluster       struct {
			Port int `json:"cluster_port"`
		}
		Gateway struct {
			Name     string
			Gateways []named
		}
		Leaf struct {
			Remotes []struct {
				Account string `json:"local_account"`
				Deny    struct{ Exports, Imports []string }
			}
		}
		JetStream struct{ Meta struct{ Replicas []named } }
	}
}

// These estimate, with room to spare, what one item adds to a compressed reply.
const (
	bytesPerLeaf   = 128
	bytesPerStream = 256
	bytesPerEntry  = 64
	// bytesPerClaim is an entry in operator mode, where its token comes twice.
	bytesPerClaim = 1024
)

// serverRead makes one server's report.
type serverRead struct {
	deployment.Report
	monitor *broker.Monitor
	varz    varz
	// linkLimit is that of each broker.Query.
	linkLimit int64
}

func (s *survey) readServer(ctx context.Context, v varz) deployment.Report {
	r := &serverRead{Report: describeServer(v), monitor: s.monitor, varz: v}
	_, gateway := s.outbound[r.Gateway]
	if near := v.Server.ID == s.own.Server.ID || r.Cluster != "" && r.Cluster == s.own.Server.Cluster || gateway; !near {
		r.linkLimit = min(v.Data.MaxPayload, s.own.Data.MaxPayload)
	}
	parts := []struct {
		part   deployment.Part
		needed bool
		read   func(context.Context) error
	}{
		{deployment.PartRoutes, r.Cluster != "", r.readRoutes},
		{deployment.PartGateways, r.Gateway != "", r.readGateways},
		{deployment.PartLeafLinks, v.Data.Leafnodes > 0, r.readLeaves},
		{deployment.PartStreams, r.JetStream, r.readStreams},
	}
	failures := make([]error, len(parts))
	r.Accounts = make([]deployment.AccountView, len(s.accounts))
	each(len(parts)+len(s.accounts), func(i int) {
		if n := i - len(parts); n >= 0 {
			r.Accounts[n] = r.readAccount(ctx, s.accounts[n])
		} else if parts[i].needed {
			failures[i] = parts[i].read(ctx)
		}
	})
	for i, err := range failures {
		if err != nil {
			r.Gaps = append(r.Gaps, gapOf(parts[i].part, r.Name, err))
		}
	}
	return r.Report
}

func describeServer(v varz) deployment.Report {
	r := deployment.Report{Gateway: v.Data.Gateway.Name, Server: deployment.Server{
		Name: v.Server.Name, Version: v.Server.Ver, Domain: v.Server.Domain, JetStream: v.Server.JetStream, Tags: v.Server.Tags,
		OperatorMode: nkeys.IsValidPublicAccountKey(v.Data.SystemAccount),
	}}
	// A leaf node on its own reports a cluster under its own name.
	if v.Data.Cluster.Port != 0 || r.Gateway != "" {
		r.Cluster = cmp.Or(v.Server.Cluster, r.Gateway)
	}
	for flag, on := range v.Server.FeatureFlags {
		if on {
			r.FeatureFlags = append(r.FeatureFlags, flag)
		}
	}
	for _, remote := range v.Data.Leaf.Remotes {
		r.Remotes = append(r.Remotes, deployment.Remote{Account: remote.Account, DenyExports: remote.Deny.Exports, DenyImports: remote.Deny.Imports})
	}
	for _, peer := range v.Data.JetStream.Meta.Replicas {
		r.JetStreamPeers = append(r.JetStreamPeers, peer.Name)
	}
	return r
}

// ask returns the data of the server's reply.
func ask[Data any](ctx context.Context, r *serverRead, endpoint broker.Endpoint, options any, bytes int64) (Data, error) {
	var reply struct{ Data Data }
	err := r.monitor.Ask(ctx, broker.Query{ServerID: r.varz.Server.ID, Endpoint: endpoint, Options: options, Bytes: bytes, LinkLimit: r.linkLimit}, &reply)
	return reply.Data, err
}

func (r *serverRead) readRoutes(ctx context.Context) error {
	data, err := ask[struct {
		Routes []struct {
			Name string `json:"remote_name"`
		}
	}](ctx, r, broker.Routez, nil, 0)
	for _, route := range data.Routes {
		r.Peers = append(r.Peers, route.Name)
	}
	return err
}

func (r *serverRead) readGateways(ctx context.Context) error {
	data, err := ask[struct {
		Outbound map[string]struct{} `json:"outbound_gateways"`
	}](ctx, r, broker.Gatewayz, nil, 0)
	if err != nil {
		return err
	}
	r.Outbound = map[string]bool{}
	for _, configured := range r.varz.Data.Gateway.Gateways {
		r.Outbound[configured.Name] = false
	}
	for name := range data.Outbound {
		r.Outbound[name] = true
	}
	delete(r.Outbound, r.Gateway) // One list of gateways usually serves every cluster.
	return nil
}

func (r *serverRead) readLeaves(ctx context.Context) error {
	data, err := ask[struct {
		Leafs []struct {
			Name, Account string
			Spoke         bool `json:"is_spoke"`
		}
	}](ctx, r, broker.Leafz, nil, r.varz.Data.Leafnodes*bytesPerLeaf)
	for _, leaf := range data.Leafs {
		if leaf.Name != "" { // A link that is still being set up has no name yet.
			r.Leaves = append(r.Leaves, deployment.LeafEnd{Peer: leaf.Name, Account: leaf.Account, Spoke: leaf.Spoke})
		}
	}
	return err
}

type jsz struct {
	Streams, Total int64
	Accounts       []struct {
		ID, Name string
		Streams  []struct {
			Name    string
			Cluster struct {
				Leader   string
				Replicas []named
			}
		} `json:"stream_detail"`
	} `json:"account_details"`
}

// readStreams counts first, to know the size of the listing.
func (r *serverRead) readStreams(ctx context.Context) error {
	counts, err := ask[jsz](ctx, r, broker.Jsz, nil, 0)
	if err != nil || counts.Streams == 0 {
		return err
	}
	options := map[string]any{"accounts": true, "streams": true, "limit": 2 * counts.Total}
	data, err := ask[jsz](ctx, r, broker.Jsz, options, (counts.Streams+counts.Total)*bytesPerStream)
	for _, a := range data.Accounts {
		for _, detail := range a.Streams {
			stream := deployment.Stream{Account: a.ID, AccountName: a.Name, Name: detail.Name}
			if r.Cluster == "" || detail.Cluster.Leader == r.Name {
				stream.Leader = r.Name
			}
			for _, replica := range detail.Cluster.Replicas {
				stream.Servers = append(stream.Servers, replica.Name)
			}
			r.Streams = append(r.Streams, stream)
		}
	}
	return err
}

type issue struct{ Blocking bool }

type accountz struct {
	Detail struct {
		Expired bool
		Exports []deployment.Export
		Imports []deployment.Import
		Issues  []issue `json:"validation_result_jwt"`
		Claims  struct {
			Nats struct{ Imports []claimedImport }
		} `json:"decoded_jwt"`
	} `json:"account_detail"`
}

type claimedImport struct {
	deployment.Import
	To string
}

// current rewrites the deprecated field to: a stream's prefix, or the exporter's subject for a service.
func (c claimedImport) current() deployment.Import {
	switch {
	case c.To == "" || c.LocalSubject != "":
	case c.Type == account.Stream:
		c.LocalSubject = c.To + "." + c.Subject
	default:
		c.Subject, c.LocalSubject = c.To, c.Subject
	}
	return c.Import
}

func (r *serverRead) readAccount(ctx context.Context, a account.Account) deployment.AccountView {
	view := deployment.AccountView{Name: a.Name, Server: r.Name}
	id, bytes := r.AccountID(a), int64(bytesPerEntry)
	if id == "" {
		view.Cause, view.Reason = deployment.Failed, deployment.NeedsKey(a.Name)
		return view
	}
	if r.OperatorMode {
		bytes = bytesPerClaim
	}
	data, err := ask[accountz](ctx, r, broker.Accountz, map[string]string{"account": id}, bytes*int64(len(a.Exports)+len(a.Imports)))
	switch {
	case broker.ClassOf(err) == broker.Absent && r.OperatorMode:
		view.Cause = deployment.NotLoaded
		view.Reason = "the account is not loaded: nobody has used it since the server started, or its key is unknown, or its JWT was refused"
	case err != nil:
		gap := gapOf(deployment.PartAccount, r.Name, err)
		view.Cause, view.Reason = gap.Cause, gap.Reason
	default:
		view.Exports, view.Imports = data.Detail.Exports, data.Detail.Imports
		view.Unusable = data.Detail.Expired || slices.Contains(data.Detail.Issues, issue{Blocking: true})
		for _, claim := range data.Detail.Claims.Nats.Imports {
			view.Claimed = append(view.Claimed, claim.current())
		}
	}
	return view
}
