package server

import (
	"slices"
	"sync"

	"github.com/gorilla/websocket"
)

// copiedBytes is the longest payload that is copied, in order to go out in one write.
const copiedBytes = 16 << 10

// messageBuffers holds a *[]byte for each message that is being written.
var messageBuffers = sync.Pool{New: func() any { return new([]byte) }}

// send writes one message. Its id is JSON or nil, and its payload JSON in pieces, or none.
func (k *socket) send(kind string, id []byte, payload ...[]byte) {
	k.writing.Lock()
	defer k.writing.Unlock()
	k.sendLocked(kind, id, payload...)
}

// sendLocked sets no deadline for a short message, which would cost a twentieth of an
// update: a write that is stuck holds up the next ping, and keepAlive drops the client.
func (k *socket) sendLocked(kind string, id []byte, payload ...[]byte) {
	buffer := messageBuffers.Get().(*[]byte)
	defer messageBuffers.Put(buffer)
	text := append((*buffer)[:0], '{')
	if id != nil {
		text = append(append(append(text, `"id":`...), id...), ',')
	}
	text = append(append(append(text, `"type":"`...), kind...), '"')
	length := lengthOf(payload)
	if length > 0 {
		text = append(text, `,"payload":`...)
	}
	if length > copiedBytes {
		k.dropOn(k.writeInPieces(slices.Concat([][]byte{text}, payload, [][]byte{{'}'}})))
		return
	}
	for _, piece := range payload {
		text = append(text, piece...)
	}
	*buffer = append(text, '}')

	k.written.begin()
	defer k.written.end()
	k.dropOn(k.conn.WriteMessage(websocket.TextMessage, *buffer))
}

func (k *socket) writeInPieces(pieces [][]byte) error {
	stop := k.watch(&k.written)
	defer stop()
	message, err := k.conn.NextWriter(websocket.TextMessage)
	if err != nil {
		return err
	}
	for _, piece := range pieces {
		if err := k.written.write(message, piece); err != nil {
			return err
		}
	}
	k.written.begin()
	defer k.written.end()
	return message.Close()
}

// wake gives a subscription a turn. One writer serves all of a socket's, so a
// client that stops reading ties up one goroutine and one old state, however many it has.
func (k *socket) wake(op *socketOperation) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if op.ctx.Err() == nil {
		k.due = append(k.due, op)
	}
	if !k.delivering {
		k.delivering = true
		k.server.writers.add(k.deliver)
	}
}

func (k *socket) deliver() {
	for op := k.nextDue(); op != nil; op = k.nextDue() {
		sent, end := op.member.sendNext(func(payload []byte) { op.next(payload) })
		if sent {
			k.wake(op)
		} else if end != nil {
			op.finish(end.errors)
		}
	}
}

func (k *socket) nextDue() *socketOperation {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.due) == 0 {
		k.delivering = false
		return nil
	}
	op := k.due[0]
	k.due = slices.Delete(k.due, 0, 1)
	return op
}
