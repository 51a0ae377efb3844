package shell

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// packings has the starts of the files that must be unpacked first.
var packings = map[string]string{"PK\x03\x04": "zip", "\x28\xb5\x2f\xfd": "zstd", "\xfd7zXZ": "xz", "BZh": "bzip2", "7z\xbc\xaf": "7z"}

// asText gives a file as UTF-8, be it gzipped or in UTF-16 with a byte-order mark. Reading it ends with ctx.
func asText(ctx context.Context, file io.Reader) (*bufio.Reader, error) {
	const buffer = 64 << 10
	raw := bufio.NewReaderSize(interruptible{ctx, file}, buffer)
	if startsWith(raw, "\x1f\x8b") {
		unpacked, err := gzip.NewReader(raw)
		if err != nil {
			return nil, damagedGzip(err)
		}
		raw = bufio.NewReaderSize(gunzipped{unpacked}, buffer)
	}
	for start, name := range packings {
		if startsWith(raw, start) {
			return nil, exitf(refused, "INVALID_INPUT: The file is packed with %s. Unpack it first: only gzip is read as it is.", name)
		}
	}
	return bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), buffer), nil
}

func startsWith(r *bufio.Reader, prefix string) bool {
	start, _ := r.Peek(len(prefix)) // a failure comes again
	return string(start) == prefix
}

// interruptible lets Ctrl-C end the wait for a pipe or a terminal.
type interruptible struct {
	ctx  context.Context
	from io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil { // an earlier read may still be out
		return 0, err
	}
	return unlessInterrupted(r.ctx, func() (int, error) { return r.from.Read(p) })
}

type gunzipped struct{ from *gzip.Reader }

func (r gunzipped) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	return n, damagedGzip(err)
}

func damagedGzip(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) {
		return err
	}
	return exitf(refused, "INVALID_INPUT: The gzipped file is cut or damaged: %v. Nothing was imported. Get it again, or unpack what is there with zcat.", err)
}
