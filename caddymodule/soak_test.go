package caddymodule_test

import (
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/caddynormalizeurl/caddy-normalize-url/caddymodule/internal/testbed"
)

var soakTargets = []string{"/plain", "/%7ea//b?z&a", "/a;x/y", "/b;x/y", "/a/..%2fb", "/c%2Fd"}

// Each config names itself in a header, so that its answers can be held to it.
var soakConfigs = []struct {
	name, site string
	answers    []string
}{
	{
		"default", "normalize_url\nrespond /a/* 403\n",
		[]string{"/plain", "/~a//b?z&a", ambiguous, "/b;x/y", "400 hidden_dot_segment", "/c%2Fd"},
	}, {
		"sorted", testbed.Directive("double_slash merge, encoded_slash reject, query.sort") + "respond /b/* 403\n",
		[]string{"/plain", "/~a/b?a&z", "/a;x/y", ambiguous, "400 encoded_slash", "400 encoded_slash"},
	}, {
		"redirect", testbed.Directive("mode redirect, path_params strip") + "handle_path /c/* {\nrespond 403\n}\n",
		[]string{"/plain", "308 /~a//b?z&a", "308 /a/y", "308 /b/y", "400 hidden_dot_segment", "403"},
	},
}

func TestSoakAcrossReloads(t *testing.T) {
	c := testbed.New(t)
	c.Addr = testbed.FreeAddr(t)
	soak(t, c, len(soakConfigs)) // fills what is made once
	goroutines, heap := runtime.NumGoroutine(), liveHeap()

	soak(t, c, 100)
	testbed.Await(t, "goroutines and memory to return", func() bool {
		return runtime.NumGoroutine() <= goroutines && liveHeap() < heap+2<<20
	})
	t.Logf("goroutines: %d, then %d; heap: %d, then %d", goroutines, runtime.NumGoroutine(), heap, liveHeap())
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func soak(t *testing.T, c *testbed.Caddy, reloads int) {
	t.Helper()
	reload := func(i int) {
		config := soakConfigs[i%len(soakConfigs)]
		c.Reload("{\norder header first\nservers {\nprotocols h1 h2c h2\n}\n}\n" +
			testbed.Site("header Config "+config.name+"\n"+config.site+testbed.Echo("up")))
	}
	reload(0)

	var stop atomic.Bool
	var answered [2]atomic.Int64 // over HTTP/1.1 and HTTP/2
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop.Store(true)
	for client := range 4 {
		clients.Go(func() {
			transport := &http.Transport{Protocols: new(http.Protocols)}
			transport.Protocols.SetHTTP1(client%2 == 0)
			transport.Protocols.SetUnencryptedHTTP2(client%2 == 1)
			defer transport.CloseIdleConnections()
			for i := client; !stop.Load(); i++ {
				// Any Caddy resets some connections as it swaps listeners. That is no answer.
				if got, err := testbed.Get(t, transport, "http://"+c.Addr, soakTargets[i%len(soakTargets)]); err == nil {
					checkSoakAnswer(t, i%len(soakTargets), got)
					answered[client%2].Add(1)
				}
			}
		})
	}
	for i := 1; i <= reloads; i++ {
		reload(i)
		h1, h2 := answered[0].Load(), answered[1].Load()
		testbed.Await(t, "answers", func() bool { return answered[0].Load() > h1+20 && answered[1].Load() > h2+20 })
	}
}

func checkSoakAnswer(t *testing.T, target int, got testbed.Response) {
	t.Helper()
	for _, config := range soakConfigs {
		if config.name == got.Header.Get("Config") && config.answers[target] == got.String() {
			return
		}
	}
	t.Errorf("%q got %q from the config %q", soakTargets[target], got, got.Header.Get("Config"))
}
