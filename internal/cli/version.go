package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// release is set by the linker for a packaged build. Any other build asks the Go toolchain.
var release string

type buildInfo struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func version() buildInfo {
	v := buildInfo{Version: release, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		if info.Main.Version != "(devel)" {
			v.Version = cmp.Or(v.Version, info.Main.Version)
		}
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				v.Commit = setting.Value
			}
		}
	}
	v.Version = cmp.Or(v.Version, "devel")
	return v
}

func userAgent() string { return "ipctl/" + version().Version }

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  ipctl version\n  ipctl version -o json",
		Args:    noArgs,
		RunE: a.run(toRead, func(context.Context, []string) error {
			v := version()
			data := fmt.Appendf(nil, "ipctl %s (%s, %s)\n", v.Version, v.Go, v.Platform)
			var err error
			switch a.output {
			case "json":
				return json.NewEncoder(a.Out).Encode(v)
			case "yaml":
				data, err = yaml.Marshal(v)
			}
			if err == nil {
				_, err = a.Out.Write(data)
			}
			return err
		}),
	}
}
