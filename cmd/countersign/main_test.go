package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"countersign": main}) }

// TestScripts runs each script in a folder that holds a copy of the example files under example/.
// $PROXY is the address of a proxy that refuses everything.
func TestScripts(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(proxy.Close)
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PROXY", proxy.Listener.Addr().String())
			return os.CopyFS(filepath.Join(env.WorkDir, "example"), os.DirFS(filepath.Join("..", "..", "manifests", "example")))
		},
	})
}
