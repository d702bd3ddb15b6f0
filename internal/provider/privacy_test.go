package provider_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/natscontract/terraform-provider-natscontract/internal/dev/testbroker"
	"github.com/natscontract/terraform-provider-natscontract/internal/dev/tfcli/tftest"
)

// planted is part of everything that must stay private.
const planted = "PLANTED"

// trace makes every later command log at TRACE to standard error, where WantNoText sees it.
func (s *site) trace() { s.Setenv("TF_LOG", "TRACE") }

func wantPrivate(t *testing.T, result tftest.Result, phrases ...string) {
	t.Helper()
	for line := range strings.Lines(result.Output()) {
		if strings.Contains(line, planted) {
			t.Errorf("%s printed: %s", result.Command, line)
		}
	}
	result.WantText(phrases...)
}

func TestCredentialsAreNeverPrinted(t *testing.T) {
	s := newSite(t, siteOrders, testbroker.Config("authorization {user: app, password: PLANTED}"), testbroker.Admin(nats.UserInfo("app", planted)))
	s.trace()
	at := func(userInfo string) string { return strings.Replace(s.tap.URL(), "://", "://"+userInfo+"@", 1) }
	for _, c := range []struct{ url, settings, want string }{
		{at("app:PLANTED/x"), "", "URL 1 is malformed"},
		{at("PLANTED:PLANTED"), "", "refused the credentials"},
		{s.tap.URL(), "token = \"PLANTED\"\nnkey_seed = \"PLANTED\"", "more than one way"},
		{s.tap.URL(), `credentials_file = "-----BEGIN NATS USER JWT----- PLANTED"`, "Cannot read credentials_file"},
		{s.tap.URL(), `tls = { cert_pem = "PLANTED", key_pem = "PLANTED" }`, "matching pair"},
	} {
		s.providerAt(c.url, c.settings)
		wantPrivate(t, s.Run("plan").WantExit(1), c.want)
	}
	s.providerAt(at("app:PLANTED"), "")
	wantPrivate(t, s.Apply(), "tf_rpc=ApplyResourceChange")
	if strings.Contains(s.Read("terraform.tfstate"), planted) {
		t.Error("the state holds the password")
	}

	s.Setenv("NATS_TOKEN", planted)
	wantPrivate(t, s.Command("inspect", "--help"), "NATS_TOKEN")
	wantPrivate(t, s.Command("inspect", "contracts", "--server", at("app:PLANTED%")).WantExit(1), "malformed")
	wantPrivate(t, s.Command("inspect", "contracts", "--server", s.tap.URL()).WantExit(1), "refused the credentials")
}

func TestWhatTheBrokerHoldsIsNeverPrinted(t *testing.T) {
	s := newSite(t, siteOrders+`buckets:
  settings: {seeds: {defaults: {set: {secret: seeded-PLANTED}}}}
`)
	s.trace()
	wantPrivate(t, s.Apply())
	s.byHand("ORDERS", "description", planted)
	s.byHand("ORDERS", "subjects", []string{"orders.>", planted + ".>"})
	s.byHand("KV_settings", "metadata."+planted, planted)
	s.broker.Must(t, "CONSUMER.CREATE.ORDERS.billing", `{"stream_name":"ORDERS","config":
		{"durable_name":"billing","ack_policy":"explicit","description":"PLANTED","filter_subject":"orders.PLANTED","metadata":{"PLANTED":"PLANTED"}}}`)
	for subject, data := range map[string]string{"orders.PLANTED": planted, "$KV.settings.defaults": `{"secret":"PLANTED","PLANTED":1}`} {
		if _, err := s.broker.JS.Publish(t.Context(), subject, []byte(data)); err != nil {
			t.Fatal(err)
		}
	}
	s.Write("inspection.tf", inspectionOutputs)
	wantPrivate(t, s.Plan("-out=saved").WantExit(2), "stream/ORDERS", "key/settings/defaults", "NATS topology inspection")
	wantPrivate(t, s.Run("show", "-json", "saved"))
	wantPrivate(t, s.TryApply("saved").WantExit(1))
	wantPrivate(t, s.Apply("-refresh-only"))
	s.wantStatePrivate()

	for _, format := range []string{"--json", "--markdown", "--json=false"} {
		s.tap.EditReply(testbroker.Subject("STREAM.INFO.ORDERS"), func(reply []byte) []byte {
			reply, _ = sjson.SetBytes(reply, "config."+planted, planted)
			return reply
		})
		s.tap.EditReply(testbroker.Subject("CONSUMER.INFO"), refusalQuotingPlanted)
		wantPrivate(t, s.Command("inspect", "contracts", format, "--server", s.tap.URL()).WantExit(1), "blocked", "10002")
	}
}

func TestServerErrorTextIsNeverPrinted(t *testing.T) {
	s := newSite(t, siteOrders)
	s.trace()
	s.tap.EditReply(testbroker.Publish.IsWrite, refusalQuotingPlanted)
	wantPrivate(t, s.TryApply().WantExit(1), "over its JetStream limits", "10002")
}

func refusalQuotingPlanted([]byte) []byte {
	return []byte(`{"error":{"code":400,"err_code":10002,"description":"PLANTED"}}`)
}

// wantStatePrivate looks into the resource's private state too, which is stored as base64 of base64 values.
func (s *site) wantStatePrivate() {
	s.t.Helper()
	state := s.Read("terraform.tfstate")
	private, err := base64.StdEncoding.DecodeString(gjson.Get(state, `resources.#(type=="natscontract_topology").instances.0.private`).Str)
	if err != nil || len(private) == 0 {
		s.t.Fatalf("no private state: %v", err)
	}
	for _, value := range gjson.ParseBytes(private).Map() {
		decoded, _ := base64.StdEncoding.DecodeString(value.Str)
		state += string(decoded)
	}
	if strings.Contains(state, planted) {
		s.t.Error("the state holds something that was read from the broker")
	}
}
