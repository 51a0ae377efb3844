package config_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"fletch/config"
)

func manual(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile("../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestTheManualsExampleLoads(t *testing.T) {
	t.Setenv("ORDERS_PASSWORD", "secret")
	_, example, _ := strings.Cut(manual(t, "configuration.md"), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if cfg, err := load(t, example); err != nil || len(cfg.Environments) == 0 {
		t.Errorf("got %+v, %v", cfg, err)
	}
}

func TestTheManualHasARowForEveryKey(t *testing.T) {
	page := manual(t, "configuration.md") + manual(t, "limits.md")
	var walk func(reflect.Type)
	walk = func(typ reflect.Type) {
		if typ.Kind() == reflect.Slice {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct {
			return
		}
		for f := range typ.Fields() {
			key, _, _ := strings.Cut(f.Tag.Get("yaml"), ",")
			if !regexp.MustCompile(`(?m)^\|[^|]*\b` + key + `\b`).MatchString(page) {
				t.Errorf("no row for %s", key)
			}
			walk(f.Type)
		}
	}
	walk(reflect.TypeFor[config.Config]())
}

func TestTheManualGivesTheDefaultOfEveryLimit(t *testing.T) {
	_, section, _ := strings.Cut(manual(t, "limits.md"), "## Limits")
	section, _, _ = strings.Cut(section, "| These do not")
	var file string
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| `(\\w+)`").FindAllStringSubmatch(section, -1) {
		file += row[1] + ": " + row[2] + "\n"
	}
	var got config.Limits
	if _, err := config.Decode("manual", []byte(file), &got); err != nil || got != config.Default().Limits {
		t.Errorf("got %+v, %v", got, err)
	}
}
