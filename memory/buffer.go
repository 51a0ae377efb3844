package memory

import (
	"bytes"
	"context"
	"errors"
	"io"
)

// Each piece of a Buffer is as long as all before it, within these.
const (
	shortestPiece = 512
	longestPiece  = 64 << 10
)

// Buffer collects bytes in pieces, and takes each from an account first. Unlike
// a bytes.Buffer it never copies in order to grow, and so holds no more than it has taken.
type Buffer struct {
	ctx    context.Context
	pieces [][]byte
	length int
}

// NewBuffer returns a buffer that takes from the context's account.
func NewBuffer(ctx context.Context) *Buffer { return &Buffer{ctx: ctx} }

// Len is the number of bytes collected.
func (b *Buffer) Len() int { return b.length }

// Pieces returns the bytes without copying them.
func (b *Buffer) Pieces() [][]byte { return b.pieces }

// Join returns the bytes in one slice, and empties the buffer. What it has taken now stands for that slice.
func (b *Buffer) Join() []byte {
	pieces := b.pieces
	b.pieces, b.length = nil, 0
	if len(pieces) == 1 {
		return pieces[0]
	}
	return bytes.Join(pieces, nil)
}

func (b *Buffer) Write(p []byte) (int, error) { return write(b, p) }

// WriteString is Write without a copy of the string.
func (b *Buffer) WriteString(s string) (int, error) { return write(b, s) }

func write[T string | []byte](b *Buffer, text T) (written int, err error) {
	for written < len(text) {
		room, err := b.room()
		if err != nil {
			return written, err
		}
		n := copy(room, text[written:])
		b.extend(n)
		written += n
	}
	return written, nil
}

// ReadFrom collects all that r has. After a refusal the rest is still to be read.
func (b *Buffer) ReadFrom(r io.Reader) (read int64, err error) {
	for {
		room, err := b.room()
		if err != nil {
			return read, err
		}
		n, err := r.Read(room)
		b.extend(n)
		read += int64(n)
		if errors.Is(err, io.EOF) {
			return read, nil
		} else if err != nil {
			return read, err
		}
	}
}

// room returns the unused end of the last piece, after adding one if need be.
func (b *Buffer) room() ([]byte, error) {
	if len(b.pieces) > 0 {
		if last := b.pieces[len(b.pieces)-1]; len(last) < cap(last) {
			return last[len(last):cap(last)], nil
		}
	}
	size := min(max(b.length, shortestPiece), longestPiece)
	if err := Take(b.ctx, size); err != nil {
		return nil, err
	}
	piece := make([]byte, size)
	b.pieces = append(b.pieces, piece[:0])
	return piece, nil
}

func (b *Buffer) extend(n int) {
	last := &b.pieces[len(b.pieces)-1]
	*last = (*last)[:len(*last)+n]
	b.length += n
}
