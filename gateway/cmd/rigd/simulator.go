package main

// simulatorFlags convert to ios.Options.
type simulatorFlags struct {
	Device       string `name:"ios-device" placeholder:"NAME" help:"The model of iOS rigs, as Xcode names it. By default, an iPhone."`
	BridgeURL    string `name:"ios-bridge-url" placeholder:"URL" help:"Download WebDriverAgent's zip file from this mirror."`
	BridgeSHA256 string `name:"ios-bridge-sha256" env:"RIG_IOS_BRIDGE_SHA256" placeholder:"HEX" help:"The checksum of that file, if it is your own build of WebDriverAgent."`
	HostAccess   bool   `name:"ios-host-access" help:"Let iOS rigs spawn programs and install apps from terminals. Both run with this user's files."`
}
