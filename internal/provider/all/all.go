// Package all lists the clouds that ipctl knows.
package all

import (
	"github.com/ipctl/ipctl/internal/provider"
	"github.com/ipctl/ipctl/internal/provider/aws"
	"github.com/ipctl/ipctl/internal/provider/gcp"
	"github.com/ipctl/ipctl/internal/provider/hetzner"
	"github.com/ipctl/ipctl/internal/provider/oci"
	"github.com/ipctl/ipctl/internal/provider/scaleway"
)

// Drivers returns one driver for each cloud.
func Drivers() []provider.Driver {
	return []provider.Driver{scaleway.Driver{}, hetzner.Driver{}, gcp.Driver{}, aws.Driver{}, oci.Driver{}}
}
