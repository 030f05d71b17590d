package aws_test

import (
	"testing"

	"github.com/ipctl/ipctl/internal/cloudsim"
	"github.com/ipctl/ipctl/internal/cloudsim/awssim"
	"github.com/ipctl/ipctl/internal/provider/aws"
	"github.com/ipctl/ipctl/internal/provider/providertest"
)

func TestConformance(t *testing.T) { providertest.Run(t, aws.Driver{}, awssim.New) }

func TestConformanceWithEverySwitchTurned(t *testing.T) {
	providertest.Run(t, aws.Driver{}, func() *cloudsim.Sim {
		sim := awssim.New()
		api := sim.API().(*awssim.API)
		api.Lag, api.Displaces, api.NoReissue, api.AutoIPWithManyInterfaces = []bool{true, false, true}, true, true, true
		sim.Do(func(w *cloudsim.World) { w.PageSize = 50 })
		return sim
	})
}
