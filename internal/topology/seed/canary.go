package seed

// CanaryKey is the reserved key that an apply writes to prove a bucket's TTL.
const CanaryKey = ReservedPrefix + "_canary"
