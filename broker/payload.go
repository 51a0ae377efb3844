package broker

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
)

const (
	frameHeaderBytes = 8
	// largestFrame is well above the size that the library asks for.
	largestFrame = 1 << 20
	// payloadWindow is about the bytes that are read ahead of the caller. TCP holds back the rest.
	payloadWindow = 2 << 20
	// keptOfOversized is how much is kept of a message that is too large, for its headers.
	keptOfOversized = 64 << 10
)

// The positions of two fields of a transfer frame.
const moreField, abortedField = 5, 9

// payload is the bytes of one message.
type payload struct {
	bytes encoded
	// oversized is set if these are only its start.
	oversized bool
}

// payloadTap stands between the socket and the library, and takes each message's bytes out of its
// frames. The library, which gets empty messages, would fail the whole link on one that it cannot
// read, and hold any amount. The nth payload is that of the nth message that it delivers.
type payloadTap struct {
	net.Conn
	// largest bounds one message.
	largest int

	from *bufio.Reader
	// frame is the last one read, and unread what the library has yet to get of it.
	frame, unread []byte
	arriving      payload

	mu      sync.Mutex
	room    *sync.Cond
	arrived []payload
	held    int
	// discards is set once nothing more is wanted.
	discards bool
}

func newPayloadTap(largest int) *payloadTap {
	t := &payloadTap{largest: largest}
	t.room = sync.NewCond(&t.mu)
	return t
}

func (t *payloadTap) on(wire net.Conn) net.Conn {
	t.Conn, t.from = wire, bufio.NewReaderSize(wire, 64<<10)
	return t
}

func (t *payloadTap) Read(p []byte) (int, error) {
	if len(t.unread) == 0 {
		if err := t.readFrame(); err != nil {
			return 0, err
		}
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

func (t *payloadTap) readFrame() error {
	header, err := t.from.Peek(frameHeaderBytes)
	if err != nil {
		return err
	}
	size, bodyAt := int(binary.BigEndian.Uint32(header)), 4*int(header[4])
	if bytes.HasPrefix(header, []byte("AMQP")) { // the protocol's greeting is no frame
		size, bodyAt = frameHeaderBytes, frameHeaderBytes
	}
	if size > largestFrame || bodyAt < frameHeaderBytes || bodyAt > size {
		return errors.New("a frame is malformed")
	}
	if cap(t.frame) < size {
		t.frame = make([]byte, size)
	}
	frame := t.frame[:size]
	if _, err := io.ReadFull(t.from, frame); err != nil {
		return err
	}
	if kind, fields, content := encoded(frame[bodyAt:]).cutDescribed(); kind == transferFrame && fields != nil {
		t.add(content, fields.flag(moreField), fields.flag(abortedField))
		frame = frame[:size-len(content)]
		binary.BigEndian.PutUint32(frame, uint32(len(frame)))
	}
	t.unread = frame
	return nil
}

// add waits, with a message's last frame, until there is room for it.
func (t *payloadTap) add(content []byte, more, aborted bool) {
	p := &t.arriving
	if !p.oversized {
		p.bytes = append(p.bytes, content...)
	}
	if len(p.bytes) > t.largest && !p.oversized {
		p.bytes, p.oversized = bytes.Clone(p.bytes[:min(len(p.bytes), keptOfOversized)]), true
	}
	if more && !aborted {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.held >= payloadWindow && !t.discards {
		t.room.Wait()
	}
	if !aborted && !t.discards {
		t.arrived = append(t.arrived, *p)
		t.held += len(p.bytes)
	}
	*p = payload{}
}

// next returns the bytes of the message that the library has just delivered.
func (t *payloadTap) next() payload {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.arrived) == 0 {
		return payload{} // it has been discarded
	}
	p := t.arrived[0]
	t.arrived[0], t.arrived = payload{}, t.arrived[1:]
	t.held -= len(p.bytes)
	t.room.Signal()
	return p
}

// discard lets the library read on, as it must to close.
func (t *payloadTap) discard() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.discards, t.arrived = true, nil
	t.room.Signal()
}
