package audit

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An archive is the entries of one span, as JSON Lines.

// writeArchive makes the file appear whole and checked, or not at all. It replaces none.
func (t *Trail) writeArchive(ctx context.Context, path string, s Span) error {
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return fmt.Errorf("%w; give --archive a file in a folder that exists and that you may write to", err)
	}
	defer os.Remove(partial.Name()) //nolint:errcheck // it has usually been renamed
	buffered := bufio.NewWriter(partial)
	err = t.export(ctx, Filter{}, s.FirstID-1, s.LastID+1, JSONLines(buffered))
	if err = errors.Join(err, buffered.Flush(), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	if _, err := readArchive(ctx, partial.Name(), []Span{s}, ""); err != nil {
		return fmt.Errorf("what was written does not read back the same: %w", err)
	}
	// This claims the name, which a rename would take from any file that had it.
	claim, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := claim.Close(); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}

// syncFile returns once a file and its name are on disk.
func syncFile(path string) error {
	if runtime.GOOS == "windows" { // which syncs no folder, and no file that is open only for reading
		return nil
	}
	for _, name := range []string{path, filepath.Dir(path)} {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Archived is what a file has been found to hold.
type Archived struct {
	Span
	// hasHash is whether one of its entries has the hash that was sought.
	hasHash bool
}

// readArchive fails unless the file holds exactly the entries of one of the spans.
func readArchive(ctx context.Context, path string, spans []Span, sought string) (a Archived, err error) {
	file, err := os.Open(path)
	if err != nil {
		return a, err
	}
	defer file.Close() //nolint:errcheck // only read from
	entries := json.NewDecoder(transform.NewReader(bufio.NewReader(file), unicode.BOMOverride(transform.Nop)))
	entries.DisallowUnknownFields()

	var last link
	for n := 1; ctx.Err() == nil; n++ {
		var e Entry
		err := entries.Decode(&e)
		switch {
		case errors.Is(err, io.EOF) && n == 1:
			return a, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return a, a.checkEnd(last)
		case err != nil:
			return a, fmt.Errorf("line %d is not an entry in JSON (%w); unpack the file if it is compressed", n, err)
		case n == 1:
			if a.Span, err = spanFrom(spans, e.ID); err != nil {
				return a, err
			}
			last = a.start()
		}
		r := e.asStored()
		if fault := r.fault(last); fault != "" {
			return a, fmt.Errorf("line %d breaks the chain. %s", n, fault)
		}
		last = link{r.ID, r.Hash}
		a.hasHash = a.hasHash || r.Hash == sought
	}
	return a, ctx.Err()
}

func spanFrom(spans []Span, firstID int64) (Span, error) {
	for _, s := range spans {
		if s.FirstID == firstID {
			return s, nil
		}
	}
	return Span{}, fmt.Errorf("it starts with entry %d, and no prune that this trail records does", firstID)
}

func (s Span) checkEnd(last link) error {
	switch {
	case last.ID != s.LastID:
		return fmt.Errorf("it ends with entry %d, and the prune took the entries up to %d", last.ID, s.LastID)
	case last.Hash != s.LastHash:
		return errors.New("it ends with another hash than the trail records, so it was written anew or is another trail's")
	}
	return nil
}
