package firefox

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rigs/rigs/shim/surface/browser/engine"
)

// policies turn off Firefox's own traffic and questions.
const policies = `{"policies": {
	"CaptivePortal": false,
	"DisableAccounts": true,
	"DisableAppUpdate": true,
	"DisableBuiltinPDFViewer": true,
	"DisableEncryptedClientHello": true,
	"DisableFirefoxStudies": true,
	"DisableFormHistory": true,
	"DisableRemoteImprovements": true,
	"DisableRemoteSettingsAndAcceptSecurityConsequences": true,
	"DisableSystemAddonUpdate": true,
	"DisableTelemetry": true,
	"DNSOverHTTPS": {"Enabled": false, "Locked": true},
	"DownloadDirectory": "` + engine.DownloadDir + `",
	"ExtensionUpdate": false,
	"InstallAddonsPermission": {"Default": false},
	"IPProtectionAvailable": false,
	"NetworkPrediction": false,
	"NewTabPage": false,
	"NoDefaultBookmarks": true,
	"OverrideFirstRunPage": "",
	"PasswordManagerEnabled": false,
	"PrintingEnabled": false,
	"Proxy": {"Mode": "none", "Locked": true},
	"SkipTermsOfUse": true
}}
`

// preferences add to, and override, those that Firefox sets for automation.
var preferences = map[string]any{
	// Only pages use the network, and only as they ask.
	"browser.chrome.site_icons":                                 false,
	"browser.newtab.preload":                                    false,
	"browser.fixup.alternate.prefix":                            "",
	"browser.fixup.alternate.suffix":                            "",
	"browser.fixup.fallback-to-https":                           false,
	"browser.safebrowsing.provider.google4.updateURL":           "",
	"browser.safebrowsing.provider.google5.updateURL":           "",
	"browser.safebrowsing.provider.mozilla.updateURL":           "",
	"dom.security.https_first":                                  false,
	"dom.security.https_only_mode_send_http_background_request": false,
	"media.gmp-manager.updateEnabled":                           false,
	"network.dns.native_https_query":                            false,
	"network.http.http3.enable":                                 false,
	"network.http.speculative-parallel-limit":                   0,
	"security.OCSP.enabled":                                     0,

	// Nobody could answer these prompts.
	"browser.download.always_ask_before_handling_new_types": false,
	"browser.download.alwaysOpenPanel":                      false,
	"dom.block_download_insecure":                           false,
	"dom.confirm_repost.testing.always_accept":              true,
	"dom.disable_beforeunload":                              true,
	"network.lna.enabled":                                   false,
	"network.protocol-handler.external-default":             false,
	"network.protocol-handler.external.mailto":              false,
	"permissions.default.camera":                            2,
	"permissions.default.desktop-notification":              2,
	"permissions.default.geo":                               2,
	"permissions.default.microphone":                        2,
	"remote.bidi.dismiss_file_pickers.enabled":              true,
	"security.warn_submit_secure_to_insecure":               false,

	// Automation's defaults would let pages read files and fill the log.
	"browser.dom.window.dump.enabled":       false,
	"security.fileuri.strict_origin_policy": true,

	// A download must not open, as a file: page, once it is saved.
	"browser.download.force_save_internally_handled_attachments": true,
	"browser.download.viewableInternally.enabledTypes":           "",

	// The viewers of JSON and XML keep the data out of an extract.
	"devtools.jsonview.enabled": false,
	"layout.xml.prettyprint":    false,

	// A page's new window is a tab, which stays behind until it is shown.
	"browser.link.open_newwindow.restriction": 0,
	"browser.tabs.closeWindowWithLastTab":     false,
	"browser.tabs.loadDivertedInBackground":   true,

	// Going back parses the document again, so every navigation ends the same way.
	"browser.sessionhistory.max_total_viewers": 0,
	// A script or a key must not be sent again to the document that it led to.
	"remote.retry-on-abort": false,
	// TLS, WebRTC's included, stays in the process that Reseed reaches.
	"network.process.enabled": false,

	// A sign-in that passes through a site must not cost it its cookies.
	"privacy.bounceTrackingProtection.mode": 0,

	"general.smoothScroll":   false,
	"media.autoplay.default": 0,
	"places.history.enabled": false,
}

func userPreferences() string {
	var file strings.Builder
	for _, name := range slices.Sorted(maps.Keys(preferences)) {
		fmt.Fprintf(&file, "user_pref(%q, %#v);\n", name, preferences[name])
	}
	return file.String()
}
