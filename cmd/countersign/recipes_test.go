package main

import (
	"path/filepath"
	"testing"
)

func TestTheAirlineRecipePassesItsCases(t *testing.T) {
	a := agentSide{TB: t, folder: t.TempDir()}
	cases, err := filepath.Abs("../../manifests/recipes/airline/cases.yaml")
	a.must(err)
	a.start("", "policy", "test", cases).exits(0)
}
