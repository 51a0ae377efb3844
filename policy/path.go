package policy

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Step is one step of a JSONPath.
type Step struct {
	// Name is a key. Digits also stand for that index of an array.
	Name string
	// Any is a `*`, and AtAnyDepth a `..` before the step.
	Any, AtAnyDepth bool
}

var (
	plainName   = regexp.MustCompile(`^[^.\[\]*?()'",/@\s\p{C}$](?:[^.\[\]*?()'",/\p{C}]*[^.\[\]*?()'",/\s\p{C}])?`)
	bracketStep = regexp.MustCompile(`^\[\s*(?:(\*)|(0|[1-9]\d*)|'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*\]`)
)

// ParsePath reads a JSONPath of names, indexes, `*` and `..`. The leading `$.`
// may be left out, and `$` alone is the whole body.
func ParsePath(path string) ([]Step, error) {
	rest, rooted := strings.CutPrefix(path, "$")
	if path == "" {
		return nil, errors.New("the path is empty; write one such as $.card.number, or $ for the whole body")
	}
	if !rooted && path[0] != '[' && path[0] != '.' {
		rest = "." + path
	}
	var steps []Step
	for rest != "" {
		step, after, ok := readStep(rest)
		if !ok {
			return nil, fmt.Errorf("the path %q cannot be read at %q; it may have only .name, ['any name'], [0], * and .. (no filter, slice or list, and no * within a name)", path, rest)
		}
		steps, rest = append(steps, step), after
	}
	return steps, nil
}

func readStep(text string) (step Step, rest string, ok bool) {
	rest, step.AtAnyDepth = strings.CutPrefix(text, "..")
	if !step.AtAnyDepth {
		rest = strings.TrimPrefix(text, ".")
	}
	if match := bracketStep.FindStringSubmatch(rest); match != nil {
		step.Any = match[1] != ""
		step.Name, ok = unescape(match[2] + match[3] + match[4])
		return step, rest[len(match[0]):], ok
	}
	if rest == text {
		return step, rest, false
	}
	if rest, step.Any = strings.CutPrefix(rest, "*"); step.Any {
		return step, rest, true
	}
	step.Name = plainName.FindString(rest)
	return step, rest[len(step.Name):], step.Name != ""
}

// unescape reads the inside of a quoted name, in which either quote may be escaped.
func unescape(quoted string) (name string, ok bool) {
	name, err := strconv.Unquote(`"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`, `\/`, `/`).Replace(quoted) + `"`)
	return name, err == nil
}
