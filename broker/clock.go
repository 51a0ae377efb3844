package broker

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // the broker's zone need not be one that this machine knows
	"unicode"
)

// clock is how the broker's JVM writes a time: Java's short date and medium
// time, in its default locale and zone, with nothing in the text to name either.
type clock struct {
	language, country, zone string
	// providers, if set, can replace the usual locale data.
	providers string
}

// clock asks for single properties: the whole set can hold secrets.
func (r *Reader) clock(ctx context.Context) (clock, error) {
	var c, format clock
	var region string
	var calls []*call
	for key, into := range map[string]*string{
		"user.language": &c.language, "user.country": &c.country, "user.timezone": &c.zone, "java.locale.providers": &c.providers,
		"user.language.format": &format.language, "user.country.format": &format.country, "user.region": &region,
	} {
		calls = append(calls, &call{Type: "read", MBean: "java.lang:type=Runtime", Attribute: "SystemProperties", Path: key, into: into, optional: true})
	}
	err := r.c.read(ctx, calls...)
	c.language, c.country = cmp.Or(format.language, c.language), cmp.Or(format.country, region, c.country)
	return c, err
}

// dateOrders lists the locales whose order of day, month and year is known, and
// the same on every JDK. Countries that share a language need not share it.
var dateOrders = map[string]string{
	"en": "mdy", "en-US": "mdy",
	"en-GB": "dmy", "en-IE": "dmy", "en-AU": "dmy", "en-IN": "dmy",
	"de": "dmy", "de-DE": "dmy", "de-AT": "dmy", "de-CH": "dmy", "it": "dmy", "it-IT": "dmy", "fr": "dmy", "fr-FR": "dmy",
	"pt": "dmy", "pt-BR": "dmy", "pt-PT": "dmy", "tr": "dmy", "tr-TR": "dmy", "es": "dmy", "es-ES": "dmy", "nl": "dmy", "nl-NL": "dmy",
	"pl-PL": "dmy", "ru-RU": "dmy", "ar-EG": "dmy", "th-TH": "dmy",
	"ja": "ymd", "ja-JP": "ymd", "sv": "ymd", "sv-SE": "ymd", "ko": "ymd", "ko-KR": "ymd", "zh": "ymd", "zh-CN": "ymd",
}

// halfDays gives the hours that each word for a half of the day adds.
var halfDays = map[string]int{"am": 0, "pm": 12, "오전": 0, "오후": 12, "上午": 0, "下午": 12, "ص": 0, "م": 12}

var (
	digits      = regexp.MustCompile(`\d+`)
	fixedOffset = regexp.MustCompile(`^GMT([+-])(\d\d?):?(\d\d)?$`)
)

// read returns the time that a text stands for, or else why that is not certain.
func (c clock) read(text string, now time.Time) (_ time.Time, whyNot string) {
	locale := strings.TrimSuffix(c.language+"-"+c.country, "-")
	order, known := dateOrders[locale]
	zone := c.location()
	switch {
	case c.language == "" || c.zone == "":
		return time.Time{}, "the broker's JVM does not tell its locale and time zone"
	case !known || c.providers != "" && !strings.HasPrefix(c.providers, "CLDR"):
		return time.Time{}, fmt.Sprintf("fletch does not know the order of day and month in the broker's locale, %s, and does not guess", locale)
	case zone == nil:
		return time.Time{}, fmt.Sprintf("fletch does not know the broker's time zone, %s", c.zone)
	}
	wall, ok := readWallClock(text, order, locale == "th-TH")
	if !ok {
		return time.Time{}, fmt.Sprintf("it is not written as the broker's locale, %s, writes a time", locale)
	}

	t := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, zone)
	for _, shift := range []time.Duration{-time.Hour, -30 * time.Minute, 30 * time.Minute, time.Hour} {
		if t.Add(shift).Format(time.DateTime) == t.Format(time.DateTime) {
			return time.Time{}, fmt.Sprintf("that time came twice in %s, when the clocks went back", c.zone)
		}
	}
	if t.After(now.Add(24 * time.Hour)) {
		return time.Time{}, "it would lie in the future, so the broker's clock or calendar is not what it seems"
	}
	return t, ""
}

func (c clock) location() *time.Location {
	if match := fixedOffset.FindStringSubmatch(c.zone); match != nil {
		offset, _ := time.ParseDuration(match[1] + match[2] + "h" + cmp.Or(match[3], "0") + "m")
		return time.FixedZone(c.zone, int(offset.Seconds()))
	}
	zone, _ := time.LoadLocation(c.zone)
	return zone
}

// readWallClock reads six numbers and perhaps a word for the half of the day,
// as if in UTC. The marks between them differ among JDKs, and say nothing.
func readWallClock(text, order string, buddhist bool) (_ time.Time, ok bool) {
	text = strings.Map(func(r rune) rune {
		if r >= '٠' && r <= '٩' {
			return r - '٠' + '0'
		}
		return r
	}, text)
	var n []int
	for _, run := range digits.FindAllString(text, -1) {
		value, _ := strconv.Atoi(run)
		n = append(n, value)
	}
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) })
	if len(n) != 6 {
		return time.Time{}, false
	}
	year, month, day, hour := n[strings.IndexByte(order, 'y')], n[strings.IndexByte(order, 'm')], n[strings.IndexByte(order, 'd')], n[3]
	// Each locale that puts the month first has a twelve-hour clock.
	if len(words) > 0 || order == "mdy" {
		half, known := halfDays[strings.Join(words, "")]
		if !known || hour < 1 || hour > 12 {
			return time.Time{}, false
		}
		hour = hour%12 + half
	}
	switch {
	case buddhist:
		year = 2500 + year%100 - 543
	case year < 100:
		year += 2000
	}
	wall, err := time.Parse(time.DateTime, fmt.Sprintf("%04d-%02d-%02d %02d:%02d:%02d", year, month, day, hour, n[4], n[5]))
	return wall, err == nil
}
