package localbroker

import (
	"context"
	"fmt"
	"slices"
)

// Command runs the distribution's "artemis" command against this broker, with the heap and collector of its start script.
func (b *Broker) Command(ctx context.Context, name string, args ...string) error {
	if !hasConsole(b.Version) {
		return fmt.Errorf("version %s runs from jars, which have no command", b.Version)
	}
	login := []string{"--url", "tcp://" + loopback(b.ports.messaging), "--user", b.User, "--password", b.Password}
	_, err := runTool(ctx, b.dir, "java", slices.Concat([]string{"-Xms512M", "-Xmx2G", "-XX:+UseG1GC"}, b.distributionArgs(), []string{name}, login, args)...)
	return err
}
