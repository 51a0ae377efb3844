package broker

import (
	"context"
	"io"
	"slices"

	"github.com/Azure/go-amqp"

	"fletch/memory"
)

// readReply reads a reply at the expense of the context's account, which goes on
// paying for its decoded form. The text, and what decoding leaves behind, are paid for by scratch.
func readReply(ctx context.Context, scratch *memory.Account, body io.Reader) ([]byte, error) {
	text := memory.NewBuffer(memory.With(ctx, scratch))
	if _, err := text.ReadFrom(body); err != nil {
		return nil, err
	}
	if err := payForDecoding(ctx, scratch, text.Len()); err != nil {
		return nil, err
	}
	return text.Join(), nil
}

func payForDecoding(ctx context.Context, scratch *memory.Account, bytes int) error {
	if err := scratch.Take(ctx, bytes); err != nil {
		return err
	}
	return memory.Take(ctx, bytes)
}

// arrivalCost is the most that messages of this weight take once they have come
// over AMQP: bytes are kept as they came and in Base64, and text again when it is masked.
func arrivalCost(weight int64) int { return int(weight * 5 / 2) }

// decodedCost is what a message's maps and lists take beside their texts, once as they
// have been decoded and once on their way to JSON. That can be fifty times their weight.
func decodedCost(raw *amqp.Message) int {
	cost := valueCost(raw.Value)
	for _, list := range raw.Sequence {
		cost += valueCost(list)
	}
	return 2 * cost
}

func valueCost(value any) (cost int) {
	const mapBytes, entryBytes, listBytes, itemBytes = 336, 96, 32, 32
	switch value := value.(type) {
	case map[string]any:
		cost = mapBytes
		for _, item := range value {
			cost += entryBytes + valueCost(item)
		}
	case map[any]any:
		cost = mapBytes
		for _, item := range value {
			cost += entryBytes + valueCost(item)
		}
	case []any:
		cost = listBytes
		for _, item := range value {
			cost += itemBytes + valueCost(item)
		}
	}
	return cost
}

// mayBeDecoded reports whether a row's body may be a map or a list. Of a large AMQP message the broker does not say.
func (m Message) mayBeDecoded() bool {
	return m.Type != TextMessage && m.Type != BytesMessage && m.Type != ObjectMessage
}

// reserveFor takes the memory for fetching these rows whole. Once they have come,
// giveBack returns what they did not need: core text weighs twice its length.
func reserveFor(ctx context.Context, rows []Message) (giveBack func(map[int64]Fetched), err error) {
	reserved := arrivalCost(weightOf(rows))
	giveBack = func(results map[int64]Fetched) {
		kept := 0
		for _, result := range results {
			kept += 2 * result.ContentBytes()
		}
		memory.From(ctx).Give(max(0, reserved-kept))
	}
	return giveBack, memory.Take(ctx, reserved)
}

// mostUncounted is the weight of the maps and lists that may arrive together. They are decoded before they can be counted.
const mostUncounted = 256 << 10

// reserveForOthers takes the memory for the messages that must be received in
// order to reach the wanted ones, until the browser is closed.
func (b *browser) reserveForOthers(ctx context.Context, coming, wanted []Message) error {
	b.singly = weightOf(slices.DeleteFunc(slices.Clone(coming), func(m Message) bool { return !m.mayBeDecoded() })) > mostUncounted
	others := min(weightOf(coming), int64(b.c.limits.WholeRequestBytes)) - weightOf(wanted)
	return b.account.Take(ctx, arrivalCost(max(0, others)))
}

// ContentBytes is the length of the body and the properties' values.
func (m Message) ContentBytes() (bytes int) {
	if m.Body != nil {
		bytes = len(orEmpty(m.Body.Text)) + len(orEmpty(m.Body.Base64))
	}
	for _, p := range m.Properties {
		bytes += len(p.text())
	}
	return bytes
}

// reserveForLargest keeps the scan's account up with the largest message that it has met.
func (s *Scan) reserveForLargest(ctx context.Context, m Message, decoded int) error {
	more := m.ContentBytes() + decoded - s.largest
	if more <= 0 {
		return nil
	}
	s.largest += more
	return s.browser.account.Take(ctx, arrivalCost(int64(more)))
}
