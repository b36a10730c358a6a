package demo

import (
	"bytes"
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"net"
	"os"
	"path/filepath"
	"text/template"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
)

var (
	//go:embed config/policy.yaml
	policyFile []byte
	//go:embed config/countersign.yaml.tmpl
	settingsSource   string
	settingsTemplate = template.Must(template.New("settings").Parse(settingsSource))
)

// site is what differs from one run to the next.
type site struct {
	URL string
	// PublicURL is on localhost, since browsers allow no passkey at an IP address.
	PublicURL    string
	AgentToken   string
	TargetURL    string
	TargetSecret string
	ShopURL      string
	ShopToken    string
}

func newSite(address net.Addr) site {
	base := "http://" + address.String()
	_, port, _ := net.SplitHostPort(address.String())
	return site{
		URL: base, PublicURL: "http://localhost:" + port, AgentToken: rand.Text(),
		TargetURL: base + targetPath, TargetSecret: newWebhookSecret(),
		ShopURL: base + shopPath, ShopToken: rand.Text(),
	}
}

func newWebhookSecret() string {
	key := make([]byte, 32)
	rand.Read(key)
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// install writes the settings and the policy into the folder, where the database will go too, and reads
// them back as `serve` would.
func (s site) install(folder string) (*settings.Settings, error) {
	var settingsFile bytes.Buffer
	if err := settingsTemplate.Execute(&settingsFile, s); err != nil {
		return nil, err
	}
	path := filepath.Join(folder, "countersign.yaml")
	if err := os.WriteFile(path, settingsFile.Bytes(), 0o600); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(folder, "policy.yaml"), policyFile, 0o600); err != nil {
		return nil, err
	}
	return settings.Load(path)
}
