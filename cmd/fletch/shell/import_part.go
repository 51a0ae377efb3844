package shell

import (
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"hash"
	"io"
	"iter"
	"os"
	"regexp"
	"strconv"
)

// partMessages bounds a part of small messages. With the size of a part it decides the keys, so a
// change would have an import that one release began be sent again by the next.
const partMessages = 4000

// part is the messages of one request, one on each line.
type part struct {
	Lines string
	// Numbers has each one's line in the file.
	Numbers []int
	Key     string
}

func (p part) span() string {
	if len(p.Numbers) == 1 {
		return fmt.Sprintf("line %d", p.Numbers[0])
	}
	return fmt.Sprintf("lines %d to %d", p.Numbers[0], p.Numbers[len(p.Numbers)-1])
}

// lineMention also matches a name in quotes, so as to pass over it.
var lineMention = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b[Ll]ines? \d+(?: to \d+)?`)

var digits = regexp.MustCompile(`\d+`)

// renumber puts the file's line numbers where the server has named the part's.
func (p part) renumber(sentence string) string {
	return lineMention.ReplaceAllStringFunc(sentence, func(mention string) string {
		return digits.ReplaceAllStringFunc(mention, func(number string) string {
			if n, _ := strconv.Atoi(number); mention[0] != '"' && n >= 1 && n <= len(p.Numbers) {
				return strconv.Itoa(p.Numbers[n-1])
			}
			return number
		})
	})
}

// cutter cuts messages into parts. A part's key comes from all the messages up to its last,
// so it is the same in every run and on every machine, also once a later line has been mended.
type cutter struct {
	size    int
	digest  hash.Hash
	lines   []byte
	numbers []int
	each    func(part) error
}

// newCutter's scope is what else makes one import differ from another.
func newCutter(size int, scope []string, each func(part) error) *cutter {
	c := &cutter{size: size, digest: sha256.New(), each: each}
	_, _ = fmt.Fprintf(c.digest, "%q\n", scope)
	return c
}

func (c *cutter) add(number int, text []byte) error {
	if len(c.lines)+len(text) > c.size || len(c.numbers) == partMessages {
		if err := c.flush(); err != nil {
			return err
		}
	}
	c.lines, c.numbers = append(append(c.lines, text...), '\n'), append(c.numbers, number)
	return nil
}

func (c *cutter) flush() error {
	if len(c.numbers) == 0 {
		return nil
	}
	c.digest.Write(c.lines)
	p := part{string(c.lines), c.numbers, fmt.Sprintf("import-%x", c.digest.Sum(nil))}
	c.lines, c.numbers = c.lines[:0], nil
	return c.each(p)
}

// spool keeps checked parts on disk, so that what is sent is what was checked, be it from a pipe.
type spool struct {
	file    *os.File
	encoder *gob.Encoder
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "fletch-import-")
	if err != nil {
		return nil, noRoom(err)
	}
	_ = os.Remove(file.Name()) // where an open file can lose its name, even a kill leaves nothing
	return &spool{file, gob.NewEncoder(file)}, nil
}

func noRoom(cause error) error {
	return exitf(failed, "The checked messages cannot be kept in a temporary file: %v. Set TMPDIR to a folder with room.", cause)
}

func (s *spool) add(p part) error {
	if err := s.encoder.Encode(p); err != nil {
		return noRoom(err)
	}
	return nil
}

func (s *spool) parts() iter.Seq2[part, error] {
	return func(yield func(part, error) bool) {
		_, err := s.file.Seek(0, io.SeekStart)
		var p part
		for decoder := gob.NewDecoder(s.file); err == nil; {
			if err = decoder.Decode(&p); err == nil && !yield(p, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(p, err)
		}
	}
}

func (s *spool) close() { _, _ = s.file.Close(), os.Remove(s.file.Name()) }
