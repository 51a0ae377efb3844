package shell

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/alecthomas/kong"
	"pgregory.net/rapid"

	"fletch/client"
)

// words splits a command line whose quotes enclose whole words.
func words(line string) (split []string) {
	for _, word := range regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`).FindAllString(line, -1) {
		split = append(split, strings.Trim(word, `'"`))
	}
	return split
}

var exampleLine = regexp.MustCompile(`(?m)(?:^\t?|\| |\$\()fletch ([^|>)#\n]+)`)

// parseExamples parses each of this package's commands in a text, and returns their names.
func parseExamples(t *testing.T, text string) (names []string) {
	t.Helper()
	for _, example := range exampleLine.FindAllStringSubmatch(text, -1) {
		parser, args := kong.Must(&Commands{}), words(example[1])
		if !Owns(parser, args[:1]) {
			continue
		}
		command, err := parser.Parse(args)
		if err != nil {
			t.Fatalf("fletch %s: %v", example[1], err)
		}
		names = append(names, command.Selected().Path())
	}
	return names
}

func TestEveryCommandsHelpHasAnExampleOfItThatParses(t *testing.T) {
	for _, command := range kong.Must(&Commands{}).Model.Leaves(true) {
		if names := parseExamples(t, command.Detail); !strings.Contains(strings.Join(names, ","), command.Path()) {
			t.Errorf("the help of %s has examples of %q", command.Path(), names)
		}
	}
}

func TestTheManualsCommandsParse(t *testing.T) {
	for _, page := range []string{"README.md", "docs/shell.md"} {
		text, err := os.ReadFile("../../../" + page)
		if err != nil {
			t.Fatal(err)
		}
		if names := parseExamples(t, string(text)); len(names) < 5 {
			t.Errorf("%s has only %q", page, names)
		}
	}
}

func TestAnyTextIsPrintedHarmlessAndJSONKeepsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.StringOf(rapid.RuneFrom([]rune("a\"\\é\n\t\x1b\x7f\u009b\u202e\u2066"))).Draw(t, "text")
		const harmful = "\n\t\r\a\b\x1b\x7f\u009b\u202e\u2066"
		if shown := plain(text); strings.ContainsAny(shown, harmful) || !utf8.ValidString(shown) {
			t.Fatalf("shown as %q", shown)
		}
		written, _ := json.Marshal(text)
		var read string
		if safe := plainJSON(written); strings.ContainsAny(string(safe), harmful) || json.Unmarshal(safe, &read) != nil || read != string([]rune(text)) {
			t.Fatalf("written as %q", safe)
		}
	})
}

func TestOnlyAnActionThatHasDoneAllIsDone(t *testing.T) {
	exactly := func(n int64) client.Count { return client.Count{Value: n, Exact: true} }
	for name, c := range map[string]struct {
		action client.BulkAction
		want   status
	}{
		"succeeded":       {client.BulkAction{State: "SUCCEEDED", Done: exactly(3), Withheld: new(exactly(0))}, done},
		"skipped":         {client.BulkAction{State: "SUCCEEDED", Done: exactly(3), Skipped: 1}, unfinished},
		"withheld":        {client.BulkAction{State: "SUCCEEDED", Done: exactly(3), Withheld: new(exactly(1))}, unfinished},
		"unaccounted":     {client.BulkAction{State: "SUCCEEDED", Done: exactly(3), Unaccounted: 1}, unfinished},
		"in doubt":        {client.BulkAction{State: "SUCCEEDED", Done: client.Count{Value: 3}}, unfinished},
		"failed at once":  {client.BulkAction{State: "FAILED", Done: exactly(0)}, failed},
		"failed half way": {client.BulkAction{State: "FAILED"}, unfinished},
		"unknown":         {client.BulkAction{State: "UNKNOWN", Done: exactly(0)}, unfinished},
	} {
		s := &session{stderr: io.Discard, told: map[string]bool{}}
		if got := statusOf(s.verdict(c.action, false)); got != c.want {
			t.Errorf("%s: the status is %d, want %d", name, got, c.want)
		}
	}
}

func TestALowerBoundIsConfirmedAsOneAndALimitStillBoundsIt(t *testing.T) {
	atLeast := client.Count{Value: 200}
	if amount, most := bound(atLeast, 0, nil); amount != "at least 200 messages" || *most != 200 {
		t.Errorf("without a limit: %s, and at most %d", amount, *most)
	}
	if amount, most := bound(atLeast, 0, new(int64(5000))); amount != "up to 5000 of at least 200 messages" || most != nil {
		t.Errorf("with a limit: %s, and at most %s", amount, cell(most))
	}
	if amount, most := bound(client.Count{Value: 200, Exact: true}, 0, new(int64(5000))); amount != "200 messages" || *most != 200 {
		t.Errorf("with a limit over the matches: %s, and at most %d", amount, *most)
	}
}

func TestALiveListThatIsTooLongForTheScreenSaysSo(t *testing.T) {
	v := view{table: table{{"HEAD"}, {strings.Repeat("東", 30)}, {"b"}, {"c"}, {"d"}}}
	if frame := v.frame(50, 7); !strings.HasSuffix(frame, "b\n... and 2 more\n") {
		t.Errorf("the frame is:\n%s", frame)
	}
}

func TestTheAPIsWordsBecomeTheShellsAndUsersTextStays(t *testing.T) {
	const kept = `"a \" bulkPark" or my.bulkPark matches the selector: x = 'bulkPark'`
	if got, want := inShellWords("Use bulkPark. Give `limit`. "+kept), "Use `fletch park`. Give --limit. "+kept; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestOutputThatIsLostDoesNotMakeAWriteLookFailed(t *testing.T) {
	paused, refusal := exitf(unfinished, "paused"), exitf(refused, "refused")
	for _, c := range []struct {
		printing, outcome error
		want              status
	}{{syscall.EPIPE, nil, done}, {syscall.ENOSPC, nil, unfinished}, {syscall.EPIPE, paused, unfinished}, {syscall.ENOSPC, refusal, refused}} {
		if got := statusOf(conclude(c.printing, c.outcome)); got != c.want {
			t.Errorf("%v and %v give %d, want %d", c.printing, c.outcome, got, c.want)
		}
	}
}

func TestCompletionIsSetUpInAZshThatHasNoneYet(t *testing.T) {
	if _, err := exec.LookPath("zsh"); err != nil {
		t.Skip("zsh is not installed")
	}
	zsh := exec.CommandContext(t.Context(), "zsh", "-f", "-c", completionScripts["zsh"]+"\nprint $_comps[fletch]")
	zsh.Env = append(os.Environ(), "ZDOTDIR="+t.TempDir())
	if printed, err := zsh.CombinedOutput(); err != nil || !strings.Contains(string(printed), "-C fletch") {
		t.Errorf("zsh printed %q, %v", printed, err)
	}
}
