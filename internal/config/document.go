package config

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// configMapKey holds the config in the ConfigMap kube-system/ipctl.
const configMapKey = "ipctl.yaml"

// document is a parsed config. Its line numbers are those of what name names.
type document struct {
	name string
	root *yaml.Node
}

// parse finds the one config in a file, which may be wrapped in its ConfigMap.
func parse(file *File) (document, *problem) {
	name := file.Name
	roots, bad := parseText(file.Data)
	if wrapped := configMapValues(roots); len(wrapped) == 1 {
		padding := ""
		if wrapped[0].Style == yaml.LiteralStyle {
			padding = strings.Repeat("\n", wrapped[0].Line)
		} else {
			name += "[" + configMapKey + "]"
		}
		roots, bad = parseText([]byte(padding + wrapped[0].Value))
	}
	if bad == nil {
		bad = oneConfig(roots)
	}
	if bad != nil {
		bad.file = name
		return document{}, bad
	}
	return document{name: name, root: roots[0]}, nil
}

func oneConfig(roots []*yaml.Node) *problem {
	switch {
	case len(roots) == 0:
		return &problem{message: "the config is empty; `ipctl init` prints one to start from"}
	case len(roots) > 1:
		return &problem{line: roots[1].Line, message: "a second YAML document starts here; a config is one document, with every pool under one pools key"}
	case roots[0].Kind != yaml.MappingNode:
		return &problem{line: roots[0].Line, message: "this is not an ipctl config, which is YAML or JSON with keys such as provider and pools"}
	case child(roots[0], "apiVersion") != nil && child(roots[0], "kind") != nil && child(roots[0], "pools") == nil:
		return &problem{line: roots[0].Line, message: fmt.Sprintf(
			"this is a Kubernetes %s with no %s key, not an ipctl config; `ipctl init --from TOOL -f FILE` converts another tool's settings",
			child(roots[0], "kind").Value, configMapKey)}
	}
	return nil
}

func parseText(data []byte) ([]*yaml.Node, *problem) {
	if len(data) > maxSize {
		return nil, &problem{message: tooLarge}
	}
	lines, bad := tidy(data)
	if bad != nil {
		return nil, bad
	}
	return parseYAML(lines)
}

// parseYAML returns the documents that are not empty. YAML forbids tabs in
// indentation, so it tries the widths that editors show them at.
func parseYAML(lines []string) ([]*yaml.Node, *problem) {
	var first error
	for _, width := range []int{2, 4, 8} {
		roots, err := decodeAll(expandTabs(lines, width))
		if err == nil {
			if bad := checkLimits(roots); bad != nil {
				return nil, bad
			}
			return roots, nil
		}
		if first == nil {
			first = err
		}
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, "\t") }) {
			break
		}
	}
	return nil, syntaxProblem(first, lines)
}

func decodeAll(source string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for in := yaml.NewDecoder(strings.NewReader(source)); ; {
		var doc yaml.Node
		if err := in.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if len(doc.Content) == 1 && doc.Content[0].Tag != "!!null" {
			roots = append(roots, doc.Content[0])
		}
	}
}

// syntaxProblem prefers a known slip to the parser's words, which rarely name the cause.
func syntaxProblem(err error, lines []string) *problem {
	bad := &problem{line: 1, message: strings.TrimPrefix(err.Error(), "yaml: ")}
	if m := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(bad.message); m != nil {
		bad.line, _ = strconv.Atoi(m[1]) // the pattern admits digits only
		bad.message = m[2]
	}
	if strings.Contains(bad.message, "exceeded max depth") {
		bad.message = tooDeep
		return bad
	}
	if rest, ok := strings.CutPrefix(bad.message, "unknown anchor '"); ok { // this error has no line
		alias, _, _ := strings.Cut(rest, "'")
		bad.line = 1 + max(0, slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "*"+alias) }))
	}
	for _, slip := range []struct{ pattern, hint string }{
		{`^[^#'"]*[:\-\[,]\s*\*\s*($|[,}\]#])`, "YAML reads a bare * as an alias; quote it: '*'"},
		{`^[^#'"]*(: |[\[,]\s*)![\w./-]+\S*[\]}]`, quoteBang},
		{`^[\s-]*(nodes|tags|selector): +[\w./-]+: `, "write a selector as key=value, or as a map: {key: value}"},
		{`^[\s-]*[a-zA-Z]+:[^\s:/][^:]*$`, "YAML needs a space after the colon"},
	} {
		from := min(max(bad.line-2, 0), len(lines))
		if i := slices.IndexFunc(lines[from:min(bad.line+1, len(lines))], regexp.MustCompile(slip.pattern).MatchString); i >= 0 {
			return &problem{line: from + i + 1, message: slip.hint}
		}
	}
	bad.message = "not valid YAML: " + bad.message
	if strings.Contains(bad.message, "mapping values") || strings.Contains(bad.message, "expected key") || strings.Contains(bad.message, "'-' indicator") {
		bad.message += "; check the indentation here and just below"
	}
	return bad
}

const quoteBang = "YAML reads a leading ! as a type; put the value in quotes, as in '!retired'"

// configMapValues finds the configs inside ConfigMaps, alone or in a List.
func configMapValues(roots []*yaml.Node) []*yaml.Node {
	var found []*yaml.Node
	for _, root := range roots {
		if items := child(root, "items"); items != nil {
			found = append(found, configMapValues(items.Content)...)
		} else if inner := child(child(root, "data"), configMapKey); inner != nil && inner.Kind == yaml.ScalarNode {
			found = append(found, inner)
		}
	}
	return found
}

// child is the value of a key, or nil.
func child(n *yaml.Node, key string) *yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == key {
			return n.Content[i+1]
		}
	}
	return nil
}
