package main

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
)

// generate makes the same inputs on every run.
func generate(count int, one func(*rand.Rand) string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	inputs := make([]string, count)
	for i := range inputs {
		inputs[i] = one(random)
	}
	return inputs
}

var words = strings.Fields("a api v2 blog images static projects 2026 release-notes style.css app.min.js logo_small.png")

func segments(random *rand.Rand, count int) (path string) {
	for range count {
		path += "/" + words[random.IntN(len(words))]
	}
	return path
}

// generatedLog is mostly short and canonical, as real traffic is.
func generatedLog() []string {
	return generate(10_000, func(random *rand.Rand) string {
		path := segments(random, 1+random.IntN(6))
		switch kind := random.IntN(1000); {
		case kind < 2:
			return path + "/../%7euser"
		case kind < 20:
			return path + "?q=two%20words&next=%2Fhome"
		case kind < 120:
			return fmt.Sprint(path, "?page=", kind)
		}
		return path
	})
}

func chinese(random *rand.Rand) string {
	return chineseOfLength(random, 4, 12)
}

func chineseOfLength(random *rand.Rand, shortest, longest int) string {
	var text strings.Builder
	for range shortest + random.IntN(longest-shortest+1) {
		text.WriteRune(0x4E00 + random.Int32N(0x5000))
	}
	return text.String()
}

func escapedChinese(random *rand.Rand) string {
	return url.PathEscape(chinese(random))
}

func lowercaseChinesePath(random *rand.Rand) string {
	return "/2017/02/05/" + strings.ToLower(escapedChinese(random))
}

func lowercaseWikiPath(random *rand.Rand) string {
	return "/wiki/" + strings.ToLower(url.PathEscape(chineseOfLength(random, 4, 15)))
}

// untidyPath needs more than its hex in upper case, so no shortcut applies.
func untidyPath(random *rand.Rand) string {
	return segments(random, 1+random.IntN(4)) + "/../%7euser" + segments(random, 2)
}

func longCanonical(random *rand.Rand) string {
	target := segments(random, 400) + "?q="
	for len(target) < 8<<10 {
		target += "some+text&title=" + escapedChinese(random) + "&page=" + segments(random, 5)
	}
	return target
}

func clean(length int) func(*rand.Rand) string {
	return func(random *rand.Rand) string {
		return strings.ReplaceAll(segments(random, length), "/", "-")[:length]
	}
}
