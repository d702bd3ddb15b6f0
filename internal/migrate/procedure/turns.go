package procedure

import (
	"slices"
	"time"

	"github.com/natscontract/terraform-provider-natscontract/internal/broker/live"
)

// OutlastsPulls reports whether a consumer's waiting pulls have to run out. With replicas, a new leader sends them back.
func OutlastsPulls(c *live.Consumer) bool { return c.Cluster.Followers == 0 && c.Waiting > 0 }

// PaceSample is how long deliveries are counted to tell how soon a consumer's pulls will end.
const PaceSample = 200 * time.Millisecond

// turnsFrom holds the deliveries in a sample from which a consumer waits for one more turn. nats.go's default pull of
// 500 messages then lasts 10 seconds, or 2, where that of an idle client lasts 30.
var turnsFrom = []uint64{10, 50}

// Turns groups consumers in the order in which to refuse their pulls, given each as it was a sample later. One is served
// until its pulls have ended, so those that end soonest come last, and do not wait for the others.
func Turns(consumers, later []*live.Consumer) [][]*live.Consumer {
	turns := make([][]*live.Consumer, len(turnsFrom)+1)
	for i, c := range consumers {
		turn := len(turnsFrom)
		if now := later[i]; now != nil && OutlastsPulls(now) {
			turn, _ = slices.BinarySearch(turnsFrom, now.Deliveries-min(now.Deliveries, c.Deliveries)+1)
		}
		turns[turn] = append(turns[turn], c)
	}
	return turns
}

// DoneWithPulls reports whether to stop waiting for the pulls of a consumer that has refused new ones since it was
// read before. A new leader sends back none of a client's pulls once one of them has been filled, and the client then
// waits for 30 seconds. So replicas spare only a quiet consumer the wait.
func DoneWithPulls(before, now *live.Consumer, busyWait time.Duration) bool {
	waited := now.At.Sub(before.At)
	quiet := waited > busyWait/10 && now.Deliveries < before.Deliveries+turnsFrom[0]
	return !OutlastsPulls(now) && (now.Waiting == 0 || quiet || waited > busyWait)
}
