package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Lines knows where each value of a decoded file stands. A path is written
// with the file's keys and counts from zero: grants[2].role.
type Lines struct {
	file   string
	byPath map[string]int
}

// Line returns the line of path, or of the nearest value that encloses it.
func (l Lines) Line(path string) int {
	for ; path != ""; path = parent(path) {
		if line, ok := l.byPath[path]; ok {
			return line
		}
	}
	return 1
}

// Errorf is fmt.Errorf with the "file:line: " of path in front.
func (l Lines) Errorf(path, format string, args ...any) error {
	return l.at(l.Line(path), fmt.Errorf(format, args...))
}

func (l Lines) at(line int, err error) error {
	return fmt.Errorf("%s:%d: %w", l.file, line, err)
}

func parent(path string) string {
	return path[:max(0, strings.LastIndexAny(path, ".["))]
}

func child(path, key string) string {
	return strings.TrimPrefix(path+"."+key, ".")
}

func item(path string, i int) string {
	return fmt.Sprintf("%s[%d]", path, i)
}

// fault is a cause and its remedy.
type fault struct {
	line    int
	message string
}

// faults gathers all that is wrong with one file.
type faults struct {
	Lines
	found []fault
	// blamed holds the paths that have a fault. The path of the whole file is "".
	blamed map[string]bool
}

func newFaults(file string) *faults {
	return &faults{Lines: Lines{file, map[string]int{}}, blamed: map[string]bool{}}
}

// add records a fault once, however many aliases lead to it.
func (f *faults) add(found fault) {
	if !slices.Contains(f.found, found) {
		f.found = append(f.found, found)
	}
}

// blame records err, if any, against path. A value that could not be read is
// not blamed again, nor is anything inside it.
func (f *faults) blame(path string, err error) {
	if err == nil || f.blamed[""] {
		return
	}
	for p := path; p != ""; p = parent(p) {
		if f.blamed[p] {
			return
		}
	}
	f.blamed[path] = true
	for message := range strings.SplitSeq(err.Error(), "\n") {
		f.add(fault{f.Line(path), cmp.Or(path, "the file") + ": " + message})
	}
}

// err returns every fault, one to a line and in the file's order, or nil.
func (f *faults) err() error {
	slices.SortStableFunc(f.found, func(a, b fault) int { return a.line - b.line })
	var errs []error
	for _, found := range f.found {
		errs = append(errs, f.at(found.line, errors.New(found.message)))
	}
	return errors.Join(errs...)
}
