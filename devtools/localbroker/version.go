package localbroker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// DefaultVersion is the Artemis that starts when no other is asked for.
const DefaultVersion = "2.57.0"

const oldestVersion = "2.31.2"

// AtLeast reports whether the broker is the given version, such as "2.50.0",
// or a later one. It panics if that is not a version.
func (b *Broker) AtLeast(version string) bool {
	return atLeast(b.Version, version)
}

// hasConsole reports whether the version runs from the full distribution. Others
// run from jars with Jolokia's agent, which starts sooner. Of those, 2.44.0 has a
// distribution in Maven too, and 2.57.0 has none that could be fetched.
func hasConsole(version string) bool {
	return !atLeast(version, "2.41.0") || version == "2.56.0"
}

func checkVersion(version string) error {
	if parseVersion(version) == nil || !atLeast(version, oldestVersion) {
		return fmt.Errorf("cannot run Artemis %q: name a release from %s on, such as ARTEMIS_VERSION=%s",
			version, oldestVersion, DefaultVersion)
	}
	return nil
}

func atLeast(version, minimum string) bool {
	want := parseVersion(minimum)
	if want == nil {
		panic(fmt.Sprintf("localbroker: %q is not a version like %s", minimum, DefaultVersion))
	}
	return slices.Compare(parseVersion(version), want) >= 0
}

// parseVersion returns the three numbers of a version, or nil if it is not one.
func parseVersion(version string) []uint64 {
	var numbers []uint64
	for part := range strings.SplitSeq(version, ".") {
		n, err := strconv.ParseUint(part, 10, 32)
		if err != nil {
			return nil
		}
		numbers = append(numbers, n)
	}
	if len(numbers) != 3 {
		return nil
	}
	return numbers
}
