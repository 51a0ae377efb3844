package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
)

// reference finds an escaped $${, a whole ${NAME}, or a ${ that is neither.
var reference = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*\})?`)

// expand replaces each ${NAME} with that environment variable, and $${ with ${.
// Any other $ is literal, and what a variable holds is not expanded again.
func expand(text string) (string, error) {
	var errs []error
	expanded := reference.ReplaceAllStringFunc(text, func(found string) string {
		switch found {
		case "$${":
			return "${"
		case "${":
			errs = append(errs, errors.New("a variable is written ${NAME}, with no default; for a literal ${ write $${"))
			return ""
		}
		name := found[len("${") : len(found)-len("}")]
		value, ok := os.LookupEnv(name)
		if !ok {
			errs = append(errs, fmt.Errorf("the environment variable %s is not set; set it, or for a literal ${ write $${", name))
		}
		return value
	})
	return expanded, errors.Join(errs...)
}
