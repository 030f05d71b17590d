package config

import "go.yaml.in/yaml/v3"

const (
	maxSize       = 16 << 20
	maxDepth      = 200
	maxAliasNodes = 1_000_000

	tooLarge       = "larger than the limit of 16 MiB for a config"
	tooDeep        = "nested deeper than the limit of 200 levels"
	tooManyAliases = "YAML aliases expand past the limit of a million nodes"
)

// checkLimits walks the documents as the decoder will, through aliases, so
// that it also ends an alias that contains itself.
func checkLimits(roots []*yaml.Node) *problem {
	expanded := 0
	var walk func(n *yaml.Node, depth int, via *yaml.Node) *problem
	walk = func(n *yaml.Node, depth int, via *yaml.Node) *problem {
		if n.Kind == yaml.AliasNode {
			if via == nil {
				via = n
			}
			n = n.Alias
		}
		if via != nil {
			if expanded++; expanded > maxAliasNodes {
				return &problem{line: via.Line, message: tooManyAliases}
			}
		}
		if depth > maxDepth && n.Kind != yaml.ScalarNode {
			return &problem{line: n.Line, message: tooDeep}
		}
		for _, c := range n.Content {
			if bad := walk(c, depth+1, via); bad != nil {
				return bad
			}
		}
		return nil
	}
	for _, root := range roots {
		if bad := walk(root, 1, nil); bad != nil {
			return bad
		}
	}
	return nil
}
