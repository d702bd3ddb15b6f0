package permissions

// Deployment returns what a user of the system account needs to observe the servers. It can read their settings and
// every account's exports, imports and JWT, and change nothing. A server's id stands where the * is, and so does PING.
func Deployment(inboxPrefix string) Permissions {
	g := newGrants(Connection{InboxPrefix: inboxPrefix})
	g.request(identityRequest)
	for _, endpoint := range []string{"VARZ", "ROUTEZ", "GATEWAYZ", "LEAFZ", "JSZ", "ACCOUNTZ"} {
		g.request("$SYS.REQ.SERVER.*." + endpoint)
	}
	return g.permissions()
}
