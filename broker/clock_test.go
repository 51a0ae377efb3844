package broker

import (
	"strings"
	"testing"
	"time"
)

var clockNow = time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)

func clockOf(locale, zone string) clock {
	language, country, _ := strings.Cut(locale, "-")
	return clock{language: language, country: country, zone: zone}
}

// The texts are what JDK 17 and JDK 25 print for 4 March 2026, 15:06:07.
func TestATimeIsReadInEveryKnownLocaleOnOldAndNewJDKs(t *testing.T) {
	printed := map[string][]string{
		"ar-EG": {"٤\u200f/٣\u200f/٢٠٢٦, ٣:٠٦:٠٧ م", "٤\u200f/٣\u200f/٢٠٢٦، ٣:٠٦:٠٧ م"},
		"de":    {"04.03.26, 15:06:07"},
		"de-AT": {"04.03.26, 15:06:07"},
		"de-CH": {"04.03.26, 15:06:07"},
		"de-DE": {"04.03.26, 15:06:07"},
		"en":    {"3/4/26, 3:06:07 PM", "3/4/26, 3:06:07\u202fPM"},
		"en-AU": {"4/3/26, 3:06:07 pm", "4/3/26, 3:06:07\u202fpm"},
		"en-GB": {"04/03/2026, 15:06:07"},
		"en-IE": {"04/03/2026, 15:06:07"},
		"en-IN": {"04/03/26, 3:06:07 pm", "04/03/26, 3:06:07\u202fpm"},
		"en-US": {"3/4/26, 3:06:07 PM", "3/4/26, 3:06:07\u202fPM"},
		"es":    {"4/3/26 15:06:07", "4/3/26, 15:06:07"},
		"es-ES": {"4/3/26 15:06:07", "4/3/26, 15:06:07"},
		"fr":    {"04/03/2026 15:06:07"},
		"fr-FR": {"04/03/2026 15:06:07"},
		"it":    {"04/03/26, 15:06:07"},
		"it-IT": {"04/03/26, 15:06:07"},
		"ja":    {"2026/03/04 15:06:07"},
		"ja-JP": {"2026/03/04 15:06:07"},
		"ko":    {"26. 3. 4. 오후 3:06:07"},
		"ko-KR": {"26. 3. 4. 오후 3:06:07"},
		"nl":    {"04-03-2026 15:06:07", "04-03-2026, 15:06:07"},
		"nl-NL": {"04-03-2026 15:06:07", "04-03-2026, 15:06:07"},
		"pl-PL": {"04.03.2026, 15:06:07", "4.03.2026, 15:06:07"},
		"pt":    {"04/03/2026 15:06:07"},
		"pt-BR": {"04/03/2026 15:06:07"},
		"pt-PT": {"04/03/26, 15:06:07"},
		"ru-RU": {"04.03.2026, 15:06:07"},
		"sv":    {"2026-03-04 15:06:07"},
		"sv-SE": {"2026-03-04 15:06:07"},
		"th-TH": {"4/3/69 15:06:07"},
		"tr":    {"4.03.2026 15:06:07"},
		"tr-TR": {"4.03.2026 15:06:07"},
		"zh":    {"2026/3/4 下午3:06:07", "2026/3/4 15:06:07"},
		"zh-CN": {"2026/3/4 下午3:06:07", "2026/3/4 15:06:07"},
	}
	want := time.Date(2026, 3, 4, 15, 6, 7, 0, time.UTC)
	for locale := range dateOrders {
		if len(printed[locale]) == 0 {
			t.Errorf("there is no sample of %s", locale)
		}
		for _, text := range printed[locale] {
			if got, why := clockOf(locale, "UTC").read(text, clockNow); !got.Equal(want) {
				t.Errorf("%s: %q gave %s (%s)", locale, text, got, why)
			}
		}
	}
}

func TestATimeIsReadInTheBrokersZone(t *testing.T) {
	for _, test := range []struct{ zone, text, want string }{
		{"Asia/Tokyo", "3/4/26, 12:06:07 AM", "2026-03-03T15:06:07Z"},
		{"GMT-03:30", "3/4/26, 12:06:07 PM", "2026-03-04T15:36:07Z"},
		{"Europe/Berlin", "10/25/26, 3:30:00 AM", "2026-10-25T02:30:00Z"},
	} {
		if got, why := clockOf("en", test.zone).read(test.text, clockNow); got.UTC().Format(time.RFC3339) != test.want {
			t.Errorf("%+v gave %s (%s)", test, got, why)
		}
	}
}

func TestATimeThatIsNotCertainIsNotGuessed(t *testing.T) {
	for _, test := range []struct {
		clock     clock
		text, why string
	}{
		{clockOf("en-ZA", "UTC"), "04/03/26, 15:06:07", "does not guess"},
		{clock{language: "en", zone: "UTC", providers: "COMPAT"}, "3/4/26 3:06:07 PM", "does not guess"},
		{clockOf("", ""), "3/4/26, 3:06:07 PM", "does not tell"},
		{clockOf("en", "PST"), "3/4/26, 3:06:07 PM", "time zone"},
		{clockOf("en", "UTC"), "31/3/26, 3:06:07 PM", "not written"},
		{clockOf("en", "UTC"), "3/4/26, 3:06:07 in the afternoon", "not written"},
		{clockOf("en-US", "UTC"), "04/03/2026, 15:06:07", "not written"},
		{clockOf("en", "UTC"), "3/4/27, 3:06:07 PM", "future"},
		{clockOf("de-DE", "Europe/Berlin"), "25.10.26, 02:30:00", "came twice"},
	} {
		if got, why := test.clock.read(test.text, clockNow); !got.IsZero() || !strings.Contains(why, test.why) {
			t.Errorf("%+v gave %s (%s)", test, got, why)
		}
	}
}
