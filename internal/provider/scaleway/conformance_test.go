package scaleway_test

import (
	"testing"

	"github.com/ipctl/ipctl/internal/cloudsim/scalewaysim"
	"github.com/ipctl/ipctl/internal/provider/providertest"
	"github.com/ipctl/ipctl/internal/provider/scaleway"
)

func TestConformance(t *testing.T) { providertest.Run(t, scaleway.Driver{}, scalewaysim.New) }
