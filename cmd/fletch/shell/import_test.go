package shell

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

var someMessages = []string{`{"body":{"type":"TEXT","text":"Zürich"}}`, `{"body":{"type":"TEXT","text":"東京"}}`}

var anExport = `{"export":{"version":1}}` + "\n" + strings.Join(someMessages, "\n") + "\n" + `{"end":{"count":2,"complete":true}}` + "\n"

func messagesOf(t *testing.T, c importCommand, file string) (lines []string, err error) {
	err = c.read(t.Context(), &session{stderr: io.Discard}, strings.NewReader(file), func(_ int, text []byte) error {
		lines = append(lines, string(text))
		return nil
	})
	return lines, err
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func wide(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	saved, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return saved
}

func TestAFileGivesTheSameMessagesHoweverItWasSaved(t *testing.T) {
	xml, err := os.ReadFile("../../../record/testdata/artemis/consumer.xml")
	if err != nil {
		t.Fatal(err)
	}
	for _, clean := range []string{anExport, strings.ReplaceAll(string(xml), "\r", "")} {
		want, err := messagesOf(t, importCommand{}, clean)
		if err != nil || len(want) < 2 {
			t.Fatalf("the clean file gives %q, %v", want, err)
		}
		for name, saved := range map[string]string{
			"Notepad's":           "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
			"with no last end":    strings.TrimSpace(clean),
			"gzipped":             gzipped(clean),
			"gzipped in two":      gzipped(clean[:50]) + gzipped(clean[50:]),
			"PowerShell's":        wide(strings.ReplaceAll(clean, "\n", "\r\n"), unicode.LittleEndian, unicode.UseBOM),
			"declared UTF-16":     wide(strings.Replace(clean, "?>", ` encoding="utf-16"?>`, 1), unicode.BigEndian, unicode.UseBOM),
			"gzipped in UTF-16BE": gzipped(wide(clean, unicode.BigEndian, unicode.UseBOM)),
		} {
			if got, err := messagesOf(t, importCommand{}, saved); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s gives %q, %v", name, got, err)
			}
		}
	}
}

func TestAFileThatCannotBeReadIsRefusedWithTheCause(t *testing.T) {
	packed := gzipped(anExport)
	for file, says := range map[string]string{
		"":                      "empty",
		"\ufeff\r\n":            "empty",
		packed[:5]:              "gzipped file is cut",
		packed[:len(packed)-30]: "gzipped file is cut",
		packed[:len(packed)-1]:  "gzipped file is cut",
		"PK\x03\x04\x14\x00":    "zip",
		"INFO starting\n<activemq-journal>\n</activemq-journal>":     "Line 1: there is text outside",
		`<?xml version="1.0" encoding="ISO-8859-1"?><messages/>`:     "Line 1: the file says that it is in",
		"<messages>\n<message><body><![CDATA[caf\xe9]]></body>":      "Line 2: it is not UTF-8",
		strings.Replace(anExport, "ü", "\xfc", 1):                    "Line 2: it is not UTF-8",
		wide(anExport, unicode.BigEndian, unicode.IgnoreBOM):         "UTF-16 with no byte-order mark",
		wide("<messages/>", unicode.LittleEndian, unicode.IgnoreBOM): "UTF-16 with no byte-order mark",
	} {
		if _, err := messagesOf(t, importCommand{Partial: true}, file); statusOf(err) != refused || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: want a refusal with %q, got %v", file, says, err)
		}
	}
}

func TestAnExportThatIsCutAtAnyByteNeedsPartialAndThenGivesItsWholeMessages(t *testing.T) {
	for size := strings.Index(anExport, "\n"); size < len(anExport)-1; size++ {
		cut := anExport[:size]
		if _, err := messagesOf(t, importCommand{}, cut); statusOf(err) != refused || !strings.Contains(err.Error(), "--partial") {
			t.Errorf("%q: %v", cut, err)
		}
		want := slices.DeleteFunc(slices.Clone(someMessages), func(m string) bool { return !strings.Contains(cut, m) })
		if got, err := messagesOf(t, importCommand{Partial: true}, cut); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q, %v", cut, got, err)
		}
	}
}

// Another key would have an import that one release began be sent again by the next.
func TestAPartsKeyStaysAsItIs(t *testing.T) {
	var keys []string
	parts := newCutter(1, []string{"b", "q", ""}, func(p part) error {
		keys = append(keys, p.Key)
		return nil
	})
	_, _, _ = parts.add(1, []byte("x")), parts.add(2, []byte("x")), parts.flush()
	if want := []string{
		"import-492735bc900f9220bcbb0522b30e8849a9f266e46fd859ec385bc222a7866442",
		"import-467946498ec1258bacb89eea0e8e3ce082b13fbf8edc0ae03f48935c2efc655e",
	}; !slices.Equal(keys, want) {
		t.Errorf("the keys are %q, want %q", keys, want)
	}
}
