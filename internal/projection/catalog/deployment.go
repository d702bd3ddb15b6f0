package catalog

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live/deployment"
)

// deploymentPage is the physical deployment. It shares no node with the graph, so no link between servers can be
// taken for a dependency between applications.
type deploymentPage struct {
	*deployment.Deployment
	Drawing Drawing
	// Stored and Led count, by server, the streams that it holds and leads.
	Stored, Led map[string]int
	// NotPresent holds the entries that need attention.
	NotPresent []deployment.Entry
}

func newDeploymentPage(saved []byte) (*deploymentPage, error) {
	page := &deploymentPage{Deployment: &deployment.Deployment{}, Stored: map[string]int{}, Led: map[string]int{}}
	err := decodeSaved(saved, page.Deployment)
	if err == nil && page.Format != deployment.Format {
		err = errors.New("its format is not " + deployment.Format)
	}
	if err != nil {
		return nil, fmt.Errorf("the deployment cannot be read (%w); give what `deployment --json` prints, or the json of a natscontract_deployment", err)
	}
	for _, stream := range page.Streams {
		page.Led[stream.Leader]++
		for _, server := range stream.Servers {
			page.Stored[server]++
		}
	}
	page.NotPresent = slices.DeleteFunc(slices.Clone(page.Entries), func(e deployment.Entry) bool { return e.Status == deployment.Present })
	page.Drawing = page.draw()
	return page, nil
}

// AccountName returns the readable name of an account, where one of its streams gives it.
func (p *deploymentPage) AccountName(id string) string {
	if i := slices.IndexFunc(p.Streams, func(s deployment.Stream) bool { return s.Account == id }); i >= 0 {
		return p.Streams[i].AccountName
	}
	return id
}
