package testbroker

// LeafAddress is the host and port where a Hub accepts leaf nodes, for a test that writes their remotes itself.
func (b *Broker) LeafAddress() string { return loopback(b.leafPort) }
