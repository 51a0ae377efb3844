package localbroker

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

// Command runs the distribution's "artemis" command against this broker.
func (b *Broker) Command(ctx context.Context, name string, args ...string) error {
	return b.command(ctx, slices.Concat([]string{name}, b.loginFlags("--"), args))
}

// Transfer has that command move n messages of a queue to its namesake on another broker.
func (b *Broker) Transfer(ctx context.Context, queue string, to *Broker, n int) error {
	what := []string{"transfer", "--source-queue", queue, "--target-queue", queue, "--message-count", strconv.Itoa(n)}
	return b.command(ctx, slices.Concat(what, b.loginFlags("--source-"), to.loginFlags("--target-")))
}

func (b *Broker) loginFlags(prefix string) []string {
	return []string{prefix + "url", "tcp://" + loopback(b.ports.messaging), prefix + "user", b.User, prefix + "password", b.Password}
}

// command has the heap and collector of the distribution's start script.
func (b *Broker) command(ctx context.Context, args []string) error {
	if !hasConsole(b.Version) {
		return fmt.Errorf("version %s runs from jars, which have no command", b.Version)
	}
	_, err := runTool(ctx, b.dir, "java", slices.Concat([]string{"-Xms512M", "-Xmx2G", "-XX:+UseG1GC"}, b.distributionArgs(), args)...)
	return err
}
