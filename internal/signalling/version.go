package signalling

import (
	"fmt"

	"github.com/tandem/tandem/internal/wire"
)

// A client begins with a hello, and the node answers with a welcome. Both keep their form and the
// version 1 for all time, and list the versions that their senders speak. The client may then ask in
// any that the two share, and is answered in the same. docs/protocol.md has the rules.
const version byte = 1

// Spoken are this program's versions. Nodes serve every release, so 1 stays for good.
var Spoken = wire.Versions{int(version)}

// CheckVersions returns an ErrVersion that names both sides', if we share none with a node.
func CheckVersions(node wire.Versions) error {
	if Spoken.Shares(node) {
		return nil
	}
	return &Error{ErrVersion.Reason, fmt.Sprintf(
		"the node speaks %v of the rendezvous protocol, and this program %v: update the older of the two, or use another node", node, Spoken)}
}
