package localbroker

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	installJDK   = "install a JDK, version 17 or later (apt install default-jdk-headless, or brew install openjdk)"
	installMaven = "install Maven (apt install maven, or brew install maven)"
)

var javaVersionPattern = regexp.MustCompile(`version "(?:1\.)?(\d+)`)

func checkJDK(ctx context.Context) error {
	for _, tool := range []string{"java", "javac"} {
		if err := checkInstalled(tool, installJDK); err != nil {
			return err
		}
	}
	output, err := runTool(ctx, "", "java", "-version")
	if err != nil {
		return err
	}
	return checkJavaVersion(output)
}

func checkInstalled(tool, remedy string) error {
	if _, err := exec.LookPath(tool); err != nil {
		return fmt.Errorf("%s is not on the PATH: %s", tool, remedy)
	}
	return nil
}

// checkJavaVersion reads the output of java -version. Wording that it does not
// know passes, since a Java that is too old will still say so at start-up.
func checkJavaVersion(output string) error {
	match := javaVersionPattern.FindStringSubmatch(output)
	if match == nil {
		return nil
	}
	if major, err := strconv.Atoi(match[1]); err == nil && major < 17 {
		return fmt.Errorf("the java on the PATH is version %d, too old for Artemis: %s", major, installJDK)
	}
	return nil
}

// jvmOptions returns options that make a JVM start quickly on a small machine,
// followed by those that override them.
func jvmOptions(overrides []string) []string {
	options := []string{"-Xms128m", "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"}
	// Naming a second collector is an error, not an override.
	if !slices.ContainsFunc(overrides, namesCollector) {
		options = append(options, "-XX:+UseSerialGC")
	}
	return append(options, overrides...)
}

func namesCollector(option string) bool {
	return strings.HasPrefix(option, "-XX:+Use") && strings.HasSuffix(option, "GC")
}

// runTool runs a program to its end in dir, and returns what it printed.
func runTool(ctx context.Context, dir, tool string, args ...string) (string, error) {
	var output strings.Builder
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
	cmd.WaitDelay = stopTimeout
	p, err := startProcess(cmd)
	if err != nil {
		return "", err
	}
	<-p.exited
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if p.err != nil {
		return "", fmt.Errorf("%s: %w\n%s", tool, p.err, tail(output.String()))
	}
	return output.String(), nil
}

// tail returns the last lines of a program's output. It leaves out Java's
// stack frames, which would crowd out the messages between them.
func tail(output string) string {
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(output), "\n"), func(line string) bool {
		return strings.HasPrefix(line, "\tat ")
	})
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
