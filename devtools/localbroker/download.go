package localbroker

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
)

const (
	dependencyPlugin = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
	jolokiaVersion   = "2.6.0"
)

// download returns the broker's home in the cache, with its jars under lib.
func download(ctx context.Context, version string, progress io.Writer) (home string, err error) {
	name := "artemis-" + version
	if hasConsole(version) {
		name += "-distribution"
	}
	dir, err := cached(name, func(dir string) error {
		if err := checkInstalled("mvn", installMaven); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(progress, "Downloading Artemis %s with Maven. This happens once.\n", version); err != nil {
			return err
		}
		if err := runMaven(ctx, dir, version); err != nil {
			return fmt.Errorf("download Artemis %s (check that this release exists and that Maven can reach its repository): %w", version, err)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	if hasConsole(version) {
		return filepath.Join(dir, "apache-artemis-"+version), nil
	}
	return dir, nil
}

func runMaven(ctx context.Context, dir, version string) error {
	group := "org.apache.activemq"
	if atLeast(version, "2.50.0") {
		group = "org.apache.artemis"
	}
	err := render(dir, "pom.xml", map[string]any{
		"Group": group, "Version": version, "Console": hasConsole(version), "JolokiaVersion": jolokiaVersion,
	})
	if err != nil {
		return err
	}
	goal, output := "copy-dependencies", filepath.Join(dir, "lib")
	if hasConsole(version) {
		goal, output = "unpack-dependencies", dir
	}
	_, err = runTool(ctx, dir, "mvn", "--batch-mode", "--quiet", dependencyPlugin+":"+goal, "-DoutputDirectory="+output)
	return err
}
