package topology

import (
	"cmp"
	"fmt"
)

// Version is a nats-server release. The zero value is older than every release.
type Version struct{ Major, Minor, Patch int }

// The releases that raised the JetStream API level.
var (
	V2_11   = Version{2, 11, 0}
	V2_12   = Version{2, 12, 0}
	V2_12_5 = Version{2, 12, 5} //nolint:revive // The underscores stand for dots.
	V2_14   = Version{2, 14, 0}
	V2_15   = Version{2, 15, 0}
)

// VersionOfLevel returns the oldest release that reports a JetStream API level. Features are gated on
// the level because the server we are connected to need not be the one that runs JetStream.
func VersionOfLevel(level int) Version {
	releases := []Version{{2, 10, 0}, V2_11, V2_12, V2_12_5, V2_14, V2_15}
	return releases[min(max(level, 0), len(releases)-1)]
}

// ParseVersion reads "major.minor.patch" and ignores what follows, such as "-RC.1".
func ParseVersion(text string) (Version, error) {
	var v Version
	if _, err := fmt.Sscanf(text, "%d.%d.%d", &v.Major, &v.Minor, &v.Patch); err != nil {
		return Version{}, fmt.Errorf("%q is not a version such as 2.11.0", text)
	}
	return v, nil
}

// Before reports whether v is older than other.
func (v Version) Before(other Version) bool {
	return cmp.Or(v.Major-other.Major, v.Minor-other.Minor, v.Patch-other.Patch) < 0
}

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

// NeedsServer returns the oldest supported release that can load a stream, as the server works out its required API level.
func (s *Stream) NeedsServer() Version {
	switch {
	case s.AllowBatched:
		return V2_14
	case s.AllowMsgCounter || s.AllowAtomic || s.AllowMsgSchedules || s.PersistMode == "async":
		return V2_12
	}
	return V2_11
}

// ServedBy returns the release of the server that described a config, if it says. Only a reply about that one object does.
func ServedBy(config Config) (Version, bool) {
	if version, said := (*metadata(config))["_nats.ver"]; said {
		parsed, err := ParseVersion(version)
		return parsed, err == nil
	}
	return Version{}, false
}
