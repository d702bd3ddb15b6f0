package topology

import (
	"crypto/sha256"
	"encoding/hex"
)

// Digest identifies the definitions in public reports. Seeds count by their keys alone, since a
// digest of a short secret would give it away.
func (d *Definitions) Digest() string {
	public := *d
	public.Objects = make([]*Object, len(d.Objects))
	for i, o := range d.Objects {
		stripped := *o
		stripped.Seeds = nil
		for _, seed := range o.Seeds {
			stripped.Seeds = append(stripped.Seeds, Seed{Key: seed.Key})
		}
		public.Objects[i] = &stripped
	}
	sum := sha256.Sum256([]byte(public.Encode()))
	return hex.EncodeToString(sum[:])
}
