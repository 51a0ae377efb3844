package localbroker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const startTimeout = 3 * time.Minute

var errPortTaken = errors.New("another program took one of its ports")

// launch starts the JVM and waits until the broker answers. The log begins
// afresh, so that nothing in it is from an earlier run.
func (b *Broker) launch(ctx context.Context) error {
	logPath := filepath.Join(b.dir, "broker.log")
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	cmd := exec.Command("java", b.serverArgs()...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.dir, log, log
	server, err := startProcess(cmd)
	_ = log.Close() // nothing was written through it; the child has its own copy
	if err != nil {
		return fmt.Errorf("start Artemis %s: %w", b.Version, err)
	}
	if err := b.awaitReady(ctx, server, logPath); err != nil {
		server.kill()
		return fmt.Errorf("start Artemis %s: %w\n%s", b.Version, err, logTail(logPath))
	}
	b.server = server
	return nil
}

func (b *Broker) serverArgs() []string {
	if !hasConsole(b.Version) {
		agent := filepath.Join(b.home, "lib", "jolokia-agent-jvm-"+jolokiaVersion+"-javaagent.jar")
		options := fmt.Sprintf("host=127.0.0.1,port=%d,user=%s,password=%s,discoveryEnabled=false,executor=cached,%s",
			b.ports.management, b.User, b.Password, b.agent)
		return slices.Concat([]string{
			"-javaagent:" + agent + "=" + strings.TrimSuffix(options, ","),
			"-Dorg.slf4j.simpleLogger.showDateTime=true",
			"-Dorg.slf4j.simpleLogger.log.org.apache.activemq.audit=off", // or each message is a line
		}, jvmOptions(b.javaOptions), []string{
			"-classpath", b.jars(), "org.apache.activemq.artemis.core.server.embedded.Main", b.dir,
		})
	}
	var jolokia []string
	for option := range strings.FieldsFuncSeq(b.agent, func(r rune) bool { return r == ',' }) {
		jolokia = append(jolokia, "-Djolokia."+option)
	}
	// What the instance's start script would pass. It needs a shell, and has a
	// heap and a collector of its own.
	return slices.Concat([]string{
		"-Dartemis.instance=" + b.dir,
		"-Dbroker.properties=" + settingsDir + "/",
		"-Djava.io.tmpdir=" + filepath.Join(b.dir, "tmp"),
		"-Djava.security.auth.login.config=etc/login.config",
		"-Djolokia.policyLocation=file:etc/jolokia-access.xml",
		"-Dhawtio.realm=activemq", "-Dhawtio.role=amq", "-Dhawtio.roles=amq",
		"-Dhawtio.rolePrincipalClasses=org.apache.activemq.artemis.spi.core.security.jaas.RolePrincipal",
		"-Dhawtio.offline=true", "-Dhawtio.disableProxy=true", "-Dlog4j2.disableJmx=true",
	}, jolokia, jvmOptions(b.javaOptions), b.distributionArgs(), []string{"run"})
}

// distributionArgs makes java the distribution's "artemis" command.
func (b *Broker) distributionArgs() []string {
	return []string{
		"-Dartemis.home=" + b.home,
		"-classpath", filepath.Join(b.home, "lib", "artemis-boot.jar"),
		"org.apache.activemq.artemis.boot.Artemis",
	}
}

// jars is a class path with all of the broker's jars.
func (b *Broker) jars() string {
	return filepath.Join(b.home, "lib", "*")
}

func (b *Broker) awaitReady(ctx context.Context, server *process, logPath string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// Until the log says that both ports are open, another broker could be the
	// one to answer. The agent starts before the broker, the console after it.
	started := "AMQ221001"
	if hasConsole(b.Version) {
		started = "AMQ241001"
	}
	poll := time.NewTicker(25 * time.Millisecond)
	defer poll.Stop()
	for {
		running := server.running() // before the read, so that its last words are in it
		log, err := os.ReadFile(logPath)
		switch {
		case err != nil:
			return err
		case strings.Contains(string(log), "Address already in use"):
			return errPortTaken // which the JVM may well survive
		case !running:
			return fmt.Errorf("it ended while starting (%s)", server.cmd.ProcessState)
		case b.backup && strings.Contains(string(log), "AMQ221032"): // it waits to become the backup, or is
			return nil
		case b.backup && b.store == "" && strings.Contains(string(log), "AMQ221109"): // it waits to replicate
			return nil
		case strings.Contains(string(log), started) && b.active(ctx):
			return nil
		}
		select {
		case <-poll.C:
		case <-ctx.Done():
			return fmt.Errorf("it did not become ready: %w", ctx.Err())
		}
	}
}

func (b *Broker) active(ctx context.Context) bool {
	var active bool
	return b.Read(ctx, b.BrokerMBean(), "Active", &active) == nil && active
}

func logTail(path string) string {
	log, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s ends with:\n%s", path, tail(string(log)))
}
