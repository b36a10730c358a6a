package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/gorilla/securecookie"
)

func TestTheKeyInTheDatabaseIsNotEnoughToSignIn(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		key, err := w.records().SessionKey(w.Context())
		w.must(err)
		codec, signedIn := securecookie.New(key, nil).SetSerializer(securecookie.JSONEncoder{}), httptest.NewRecorder()
		w.must(w.Console.SignIn(w.Context(), signedIn, "out"))
		cookie := signedIn.Result().Cookies()[0]
		var session map[string]string
		w.must(codec.Decode(cookie.Name, cookie.Value, &session))

		for who, admitted := range map[string]bool{"out": true, "ann": false} {
			session["Who"] = who
			value, err := codec.Encode(cookie.Name, session)
			w.must(err)
			if got := w.call("", http.MethodGet, "/commands", "", "Cookie", cookie.Name+"="+value).status; (got == http.StatusOK) != admitted {
				t.Errorf("as %s, the page answered %d", who, got)
			}
		}
	})
}
