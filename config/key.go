package config

import (
	"encoding"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// field is a struct field that a key sets.
type field struct {
	key            string
	index          int
	typ            reflect.Type
	size, positive bool
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for i := range t.NumField() {
		tag := strings.Split(t.Field(i).Tag.Get("yaml"), ",")
		if tag[0] == "" || tag[0] == "-" {
			continue
		}
		fields = append(fields, field{
			key:      tag[0],
			index:    i,
			typ:      t.Field(i).Type,
			size:     slices.Contains(tag[1:], "size"),
			positive: slices.Contains(tag[1:], "positive"),
		})
	}
	return fields
}

// kindOf returns the kind of node that a Go type is read from.
func kindOf(t reflect.Type) kind {
	switch {
	case t.Kind() == reflect.Pointer:
		return kindOf(t.Elem())
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return scalar
	case t.Kind() == reflect.Struct:
		return mapping
	case t.Kind() == reflect.Slice:
		return list
	}
	return scalar
}

var keyLike = regexp.MustCompile(`^[\pL\pN_ .-]{1,40}$`)

// unknownKey explains a key that none of the fields has.
func unknownKey(key string, mayBeSecret bool, fields []field, root reflect.Type) string {
	if key == "<<" {
		return "<< must stand once in its place, and name anchors defined above that hold keys; write <<: *one or <<: [*one, *two]"
	}
	message := fmt.Sprintf("unknown key %q", key)
	if mayBeSecret || !keyLike.MatchString(key) {
		message = "unknown key (not shown, in case it is part of a value that needs quotes)"
	}
	nearest := nearestKey(key, fields)
	message += fmt.Sprintf("; the nearest known key here is %q", nearest)
	if fold(nearest) == fold(key) {
		return message
	}
	if homes := homesOf(key, "", root); len(homes) > 0 {
		return message + ", but this one belongs " + strings.Join(homes, " or ") + ", so check its indentation"
	}
	return message + "; correct it or remove it"
}

// homesOf lists the places at or below path, of type t, where key is known.
func homesOf(key, path string, t reflect.Type) []string {
	switch {
	case kindOf(t) == scalar:
		return nil
	case t.Kind() == reflect.Pointer:
		return homesOf(key, path, t.Elem())
	case t.Kind() == reflect.Slice:
		return homesOf(key, path+"[]", t.Elem())
	}
	var homes []string
	for _, f := range fieldsOf(t) {
		switch {
		case fold(f.key) != fold(key):
		case path == "":
			homes = append(homes, "at the top level")
		default:
			homes = append(homes, "under "+path)
		}
		homes = append(homes, homesOf(key, child(path, f.key), f.typ)...)
	}
	return homes
}

// nearestKey prefers a slip of the hand, then a longer or shorter form of the
// word (user for username), then whatever is closest.
func nearestKey(key string, fields []field) string {
	typed := fold(key)
	rank := func(f field) []int {
		known := fold(f.key)
		edits := levenshtein.ComputeDistance(typed, known)
		switch {
		case edits*3 <= len(known):
			return []int{0, edits}
		case strings.Contains(known, typed) || strings.Contains(typed, known):
			return []int{1, edits}
		}
		return []int{2, edits}
	}
	return slices.MinFunc(fields, func(a, b field) int { return slices.Compare(rank(a), rank(b)) }).key
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(key string) string { return strings.ToLower(separators.Replace(key)) }
