package report

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// encode relies on this encoder's way of writing a nil list as [] and a nil map as {}.
func encode(r *Report, options ...json.Options) ([]byte, error) {
	stamped := *r
	stamped.APIVersion, stamped.Kind = APIVersion, Kind
	data, err := json.Marshal(&stamped, append(options, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...)
	if err != nil {
		return nil, fmt.Errorf("encoding the report: %w", err)
	}
	return data, nil
}

func writeJSON(b *bytes.Buffer, r *Report, oneLine bool) error {
	var options []json.Options
	if !oneLine {
		options = append(options, jsontext.WithIndent("  "))
	}
	data, err := encode(r, options...)
	if err != nil {
		return err
	}
	writeEscaped(b, data, func(c rune) string {
		if high, low := utf16.EncodeRune(c); high != unicode.ReplacementChar {
			return fmt.Sprintf(`\u%04x\u%04x`, high, low)
		}
		return fmt.Sprintf(`\u%04x`, c)
	})
	b.WriteByte('\n')
	return nil
}

// writeEscaped escapes what JSON and YAML allow in a quoted string but a terminal
// would act on, such as a direction override. A parser reads the same value.
func writeEscaped(b *bytes.Buffer, data []byte, escape func(rune) string) {
	for {
		i := bytes.IndexFunc(data, invisible)
		if i < 0 {
			b.Write(data)
			return
		}
		b.Write(data[:i])
		c, size := utf8.DecodeRune(data[i:])
		b.WriteString(escape(c))
		data = data[i+size:]
	}
}

func invisible(c rune) bool { return c != '\n' && !unicode.IsGraphic(c) }

func writeYAML(b *bytes.Buffer, r *Report, separate bool) error {
	document, err := tree(r, func(s string) any {
		if strings.ContainsFunc(s, invisible) {
			return quoted(s)
		}
		return s
	})
	if err != nil {
		return err
	}
	var data bytes.Buffer
	encoder := yaml.NewEncoder(&data)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(document), encoder.Close()); err != nil {
		return fmt.Errorf("encoding the report: %w", err)
	}
	if separate {
		b.WriteString("---\n")
	}
	writeEscaped(b, data.Bytes(), func(c rune) string { return fmt.Sprintf(`\U%08X`, c) })
	return nil
}

// quoted is a string that YAML puts in double quotes, the only style that has escapes.
type quoted string

// MarshalYAML implements yaml.Marshaler.
func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

// tree is the JSON document as maps and lists, with every key and string passed through convert.
func tree[S comparable](r *Report, convert func(string) S) (any, error) {
	data, err := encode(r)
	if err != nil {
		return nil, err
	}
	var document any
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("encoding the report: %w", err)
	}
	return converted(document, convert), nil
}

func converted[S comparable](v any, convert func(string) S) any {
	switch v := v.(type) {
	case string:
		return convert(v)
	case float64:
		// Every number in a report is a count, and must not print as 1e+06.
		return int64(v)
	case []any:
		for i := range v {
			v[i] = converted(v[i], convert)
		}
	case map[string]any:
		object := make(map[S]any, len(v))
		for key, item := range v {
			object[convert(key)] = converted(item, convert)
		}
		return object
	}
	return v
}
