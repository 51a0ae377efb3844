package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
)

// Decode reads a YAML or JSON file strictly into the struct that into points to.
// A field whose key is absent keeps its value. The error holds every fault, one
// to a line, as "name:line: cause and remedy". Variables are not expanded.
//
// A field is read if it has a tag `yaml:"key"`. After the key, `size` lets an
// int have a unit such as MiB, and `positive` refuses a number or duration
// below one. A field may be a string, bool, int, time.Duration, time.Time,
// encoding.TextUnmarshaler or struct, or a slice of or pointer to one of those.
// Only a pointer accepts null.
func Decode(name string, data []byte, into any) (Lines, error) {
	d := decoder{faults: newFaults(name)}
	d.decode(data, into)
	return d.Lines, d.err()
}

type decoder struct {
	*faults
	// variables turns on the expansion of ${NAME}.
	variables bool
	// only, if set, matches the paths of the scalars to read. All keys are still checked.
	only *regexp.Regexp
	root reflect.Type
}

func (d *decoder) decode(data []byte, into any) {
	document, f := parse(data)
	if f != nil {
		d.add(*f)
		return
	}
	v := reflect.ValueOf(into).Elem()
	d.root = v.Type()
	if document.kind != missing {
		d.value("", document, v, field{})
	}
}

func (d *decoder) value(path string, n node, v reflect.Value, f field) {
	want := kindOf(v.Type())
	switch {
	case n.kind == null && v.Kind() == reflect.Pointer:
		v.SetZero()
	case n.kind != want:
		d.blame(path, wrongKind(n, want))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(path, n, v.Elem(), f)
	case want == mapping:
		d.mapping(path, n, v)
	case want == list:
		v.Set(reflect.MakeSlice(v.Type(), len(n.entries), len(n.entries)))
		for i, e := range n.entries {
			d.byPath[item(path, i)] = e.line
			d.value(item(path, i), e.value, v.Index(i), f)
		}
	case d.only == nil || d.only.MatchString(path):
		d.blame(path, d.scalar(n.text, v, f))
	}
}

func (d *decoder) scalar(text string, v reflect.Value, f field) (err error) {
	if d.variables {
		if text, err = expand(text); err != nil {
			return err
		}
	}
	return setScalar(v, text, f)
}

func (d *decoder) mapping(path string, n node, v reflect.Value) {
	fields := fieldsOf(v.Type())
	secretLine := 0
	for _, e := range n.entries {
		i := slices.IndexFunc(fields, func(f field) bool { return f.key == e.key })
		if i < 0 {
			// Inside { }, what follows a comma in an unquoted password is read as a key.
			mayBeSecret := e.line == secretLine || e.value.kind == missing
			d.add(fault{e.line, unknownKey(e.key, mayBeSecret, fields, d.root)})
			continue
		}
		f, keyPath := fields[i], child(path, e.key)
		if f.typ == reflect.TypeFor[Secret]() {
			secretLine = e.line
		}
		if first, ok := d.byPath[keyPath]; ok {
			d.add(fault{e.line, fmt.Sprintf("duplicate key %q, first given on line %d; keep one of them", e.key, first)})
			continue
		}
		d.byPath[keyPath] = e.line
		d.value(keyPath, e.value, v.Field(f.index), f)
	}
}

func wrongKind(n node, want kind) error {
	empty := n.kind == missing || n.kind == null
	switch {
	case n.kind == broken:
		return errors.New(n.text)
	case n.kind == null && want == scalar:
		return errors.New("null is not a value; remove the key, or put the text in quotes")
	case empty && want == scalar:
		return errors.New("no value is given; give one or remove the key, and put a value that starts with # & | or > in quotes")
	case empty && want == list:
		return errors.New("no value is given; list the items below it, or write [] for none")
	case empty:
		return errors.New("no value is given; indent its keys below it, or remove it")
	case want == scalar:
		return errors.New("expected one value, not a list or keys; put a value that starts with [ or { in quotes")
	case want == list:
		return errors.New(`expected a list; start each item with "- "`)
	case n.kind == list:
		return errors.New(`expected keys, not a list; write "key: value" without the dash`)
	}
	return errors.New(`expected keys, not one value; write "key: value", with a space after the colon`)
}
