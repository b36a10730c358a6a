package demo

import (
	"net"
	"net/http"
	"net/url"
)

// loopbackOnly refuses any other Host. Listening on 127.0.0.1 is not enough: a web site can point its own
// name there, and the browser then takes the demo for a part of that site.
func loopbackOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if host != "localhost" && !net.ParseIP(host).IsLoopback() {
			http.Error(w, "The demo answers only at 127.0.0.1 and localhost.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
