package localbroker

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// No test here starts a broker: the end-to-end suite does that.

const java17 = `echo 'openjdk version "17.0.15" 2025-04-15' >&2`

// withTools gives the test an empty cache, and a PATH with only these scripts.
func withTools(t *testing.T, scripts map[string]string) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the stand-ins for Java and Maven are shell scripts")
	}
	bin := t.TempDir()
	for name, script := range scripts {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("ARTEMIS_VERSION", "")
}

func TestStartSaysWhatToDo(t *testing.T) {
	tests := []struct {
		name    string
		tools   map[string]string
		version string
		want    string
	}{
		{name: "not a version", version: "latest", want: "such as ARTEMIS_VERSION=2.57.0"},
		{name: "old version", version: "2.19.0", want: "from 2.31.2 on"},
		{name: "no java", want: "java is not on the PATH: install a JDK"},
		{name: "no javac", tools: map[string]string{"java": java17}, want: "javac is not on the PATH: install a JDK"},
		{
			name:  "old java",
			tools: map[string]string{"java": `echo 'java version "1.8.0_402"' >&2`, "javac": ""},
			want:  "version 8, too old for Artemis: install a JDK",
		},
		{
			name:  "no maven",
			tools: map[string]string{"java": java17, "javac": ""},
			want:  "mvn is not on the PATH: install Maven",
		},
		{
			name:  "download fails",
			tools: map[string]string{"java": java17, "javac": "", "mvn": "exit 1"},
			want:  "check that this release exists",
		},
		{
			name:  "broker dies",
			tools: map[string]string{"java": `[ "$1" = -version ] || { echo last words; exit 3; }`, "javac": "", "mvn": ""},
			want:  "broker.log ends with:\nlast words",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			withTools(t, test.tools)
			_, err := Start(t.Context(), Options{Version: test.version, Dir: t.TempDir(), Progress: t.Output()})
			if err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
		})
	}
}

func TestStartNamesThePortInUse(t *testing.T) {
	withTools(t, nil)
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	port := listener.Addr().(*net.TCPAddr).Port

	for _, opts := range []Options{{ManagementPort: port}, {MessagingPort: port}} {
		opts.Dir = t.TempDir()
		_, err := Start(t.Context(), opts)
		if inUse, ok := errors.AsType[*PortInUseError](err); !ok || inUse.Port != port {
			t.Errorf("got %v, want port %d in use", err, port)
		}
	}
}

func TestCacheKeepsOnlyWhatWasFinished(t *testing.T) {
	withTools(t, nil)
	fills := 0
	fill := func(dir string) error {
		if err := os.WriteFile(filepath.Join(dir, "jar"), nil, 0o644); err != nil {
			return err
		}
		if fills++; fills == 1 {
			return errors.New("interrupted")
		}
		return nil
	}
	if _, err := cached("entry", fill); err == nil {
		t.Fatal("an interrupted fill succeeded")
	}
	for range 2 {
		dir, err := cached("entry", fill)
		if err != nil || !exists(filepath.Join(dir, "jar")) {
			t.Fatalf("got %q, %v, want a filled directory", dir, err)
		}
	}
	if fills != 2 {
		t.Errorf("filled %d times, want 2", fills)
	}
}

func TestAtLeastComparesNumbers(t *testing.T) {
	b := &Broker{Version: "2.44.0"}
	for version, want := range map[string]bool{"2.9.0": true, "2.44.0": true, "2.44.1": false, "2.100.0": false} {
		if got := b.AtLeast(version); got != want {
			t.Errorf("AtLeast(%q) = %t", version, got)
		}
	}
}

func TestQuote(t *testing.T) {
	for name, want := range map[string]string{
		"a:b,c=d/it's": `"a:b,c=d/it's"`,
		`q"x\y`:        `"q\"x\\y"`,
		"a*b?\n":       `"a\*b\?\n"`,
	} {
		if got := quote(name); got != want {
			t.Errorf("quote(%q) = %s, want %s", name, got, want)
		}
	}
}
