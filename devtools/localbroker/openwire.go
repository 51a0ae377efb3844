package localbroker

import (
	"context"
	_ "embed" // for the sender's source
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

//go:embed openwire/Sender.java
var openWireSender []byte

// SendOpenWire sends n messages with ActiveMQ Classic's client, and returns the
// JMSMessageID that it gave each. Only a distribution speaks OpenWire.
//
// Message i has the body "openwire i", the priority 7, and the correlation id,
// type and group "correlation-i", "type-i" and "group-i".
func (b *Broker) SendOpenWire(ctx context.Context, queue string, n int) ([]string, error) {
	dir, err := os.MkdirTemp(b.dir, "openwire")
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "Sender.java"), openWireSender, 0o644); err != nil {
		return nil, err
	}
	args := append(jvmOptions(nil), "-classpath", b.jars(), "Sender.java")
	args = append(args, "tcp://"+loopback(b.ports.messaging), queue, strconv.Itoa(n))
	if _, err := runTool(ctx, dir, "java", args...); err != nil {
		return nil, err
	}
	ids, err := os.ReadFile(filepath.Join(dir, "ids"))
	return strings.Fields(string(ids)), err
}
