package ios

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"net"
	"net/http"
	"slices"
	"strings"
)

// agent stands in for WebDriverAgent 16.5.1. Each route and field is one that
// its WebDriverAgentLib/Commands reads, and any other fails the test.
type agent struct {
	mac            *mac
	device         *simulator
	server         *http.Server
	video          net.Listener
	address, stamp string
	session        string
	// front is the bundle id of the app in front.
	front string
	// touched is drawn on the screen.
	touched image.Point
	turned  bool
	screen  []byte
}

func startAgent(m *mac, device *simulator, env []string) *agent {
	variables := map[string]string{}
	for _, entry := range env {
		if entry, ok := strings.CutPrefix(entry, "SIMCTL_CHILD_"); ok {
			name, value, _ := strings.Cut(entry, "=")
			if variables[name] = value; !slices.Contains([]string{"USE_IP", "USE_PORT", "MJPEG_SERVER_PORT", "UPGRADE_TIMESTAMP"}, name) {
				m.t.Errorf("WebDriverAgent reads no %s", name)
			}
		}
	}
	if variables["USE_IP"] != "127.0.0.1" || variables["MJPEG_SERVER_PORT"] == "" {
		m.t.Errorf("WebDriverAgent would be open to the network: %v", variables)
		return nil
	}
	a := &agent{mac: m, device: device, address: "127.0.0.1:" + variables["USE_PORT"], stamp: variables["UPGRADE_TIMESTAMP"]}
	a.server = &http.Server{Handler: a}
	go func() { _ = a.server.Serve(must(net.Listen("tcp", a.address))) }()
	// The real one also does without video if its port is taken.
	a.video, _ = net.Listen("tcp", net.JoinHostPort(m.videoOn, variables["MJPEG_SERVER_PORT"]))
	return a
}

func (a *agent) stop() {
	if a == nil {
		return
	}
	if a.server.Close(); a.video != nil {
		a.video.Close()
	}
}

type object = map[string]any

var errSession = errors.New("invalid session id")

func (a *agent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var value any
	var err error
	a.mac.with(func() { value, err = a.answer(r) })
	if err != nil {
		if !errors.Is(err, errSession) {
			a.mac.t.Errorf("WebDriverAgent refuses %s %s: %v", r.Method, r.URL, err)
		}
		w.WriteHeader(http.StatusNotFound)
		value = object{"error": err.Error(), "message": "", "traceback": ""}
	}
	_ = json.NewEncoder(w).Encode(object{"value": value})
}

func read(r *http.Request, into any) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func (a *agent) note(format string, args ...any) {
	a.device.events = append(a.device.events, fmt.Sprintf(format, args...))
}

func (a *agent) answer(r *http.Request) (any, error) {
	if rest, ok := strings.CutPrefix(r.URL.Path, "/session/"); ok && r.Method == http.MethodPost {
		id, route, _ := strings.Cut(rest, "/")
		if id != a.session {
			return nil, errSession
		}
		return nil, a.inSession(r, route)
	}
	switch r.Method + " " + r.URL.Path {
	case "GET /status":
		return object{"ready": true, "state": "success", "build": object{"upgradedAt": a.stamp}}, nil
	case "POST /session":
		var body struct {
			Capabilities *struct{ AlwaysMatch struct{} }
		}
		a.session = rand.Text()
		return object{"sessionId": a.session, "capabilities": object{}}, read(r, &body)
	case "POST /wda/homescreen":
		a.note("home")
		a.front = ""
		return nil, nil
	case "GET /wda/activeAppInfo":
		return object{"pid": 7, "bundleId": cmp.Or(a.front, "com.apple.springboard"), "name": "", "processArguments": object{}}, nil
	case "GET /wda/screen":
		return object{"screenSize": object{"width": 393, "height": 852}, "statusBarSize": object{"width": 393, "height": 54}, "scale": 2}, nil
	case "GET /screenshot":
		return a.screenshot(), nil
	case "GET /source":
		query := r.URL.Query()
		for name := range strings.SplitSeq(query.Get("excluded_attributes"), ",") {
			if !slices.Contains(strings.Fields("frame nativeFrame enabled visible accessible nativeAccessibilityElement focused traits"), name) {
				return nil, errors.New("no such attribute: " + name)
			}
		}
		if query.Get("format") == "json" && len(query) == 2 {
			return tree, nil
		}
	}
	return nil, errors.New("unknown command")
}

func (a *agent) inSession(r *http.Request, route string) (err error) {
	switch route {
	case "appium/settings":
		return read(r, new(struct {
			Settings struct{ WaitForIdleTimeout, AnimationCoolOffTimeout float64 }
		}))
	case "actions":
		return a.touch(r)
	case "wda/lock", "wda/unlock":
		a.note("%s", route[4:])
	case "wda/keys":
		var body struct{ Value []string }
		err = read(r, &body)
		a.note("type %s", strings.Join(body.Value, ""))
	case "wda/performIoHidEvent":
		var body struct{ Page, Usage, Duration float64 }
		err = read(r, &body)
		a.note("hid %v %#x", body.Page, int(body.Usage))
	case "wda/element/0/keyboardInput":
		var body struct {
			Keys [1]struct {
				Key           string
				ModifierFlags int
			}
		}
		if err = read(r, &body); len([]rune(body.Keys[0].Key)) != 1 {
			return errors.New("a key's name is not looked up inside an object")
		}
		a.note("chord %s %d", body.Keys[0].Key, body.Keys[0].ModifierFlags)
	default:
		return errors.New("unknown command")
	}
	return err
}

func (a *agent) touch(r *http.Request) error {
	var body struct {
		Actions [1]struct {
			Type, ID   string
			Parameters struct{ PointerType string }
			Actions    []struct {
				Type           string
				X, Y, Duration int
			}
		}
	}
	err := read(r, &body)
	finger := body.Actions[0]
	if err != nil || finger.Type != "pointer" || finger.ID == "" || finger.Parameters.PointerType != "touch" {
		return cmp.Or(err, errors.New("invalid argument"))
	}
	var steps []string
	for _, step := range finger.Actions {
		switch step.Type {
		case "pointerMove":
			a.touched, a.screen = image.Pt(step.X, step.Y), nil
			steps = append(steps, fmt.Sprintf("%d,%d/%d", step.X, step.Y, step.Duration))
		case "pointerDown", "pointerUp", "pause":
			steps = append(steps, strings.ToLower(strings.TrimPrefix(step.Type, "pointer")))
		default:
			return errors.New("invalid argument")
		}
	}
	a.note("%s", strings.Join(steps, " "))
	return nil
}

// screenshot has two pixels to a point, and is red around the last touch.
func (a *agent) screenshot() []byte {
	if a.screen != nil {
		return a.screen
	}
	size := image.Pt(786, 1704)
	if a.turned {
		size.X, size.Y = size.Y, size.X
	}
	pixels := image.NewPaletted(image.Rectangle{Max: size}, color.Palette{color.RGBA{40, 110, 220, 255}, color.RGBA{255, 0, 0, 255}})
	at := a.touched.Mul(2)
	draw.Draw(pixels, image.Rectangle{at, at}.Inset(-40), image.NewUniform(pixels.Palette[1]), image.Point{}, draw.Src)
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, pixels)
	a.screen = file.Bytes()
	return a.screen
}

func node(kind string, label, value any, y float64, flags string, children ...object) object {
	n := object{
		"type": kind, "label": label, "name": label, "value": value, "rawIdentifier": nil, "customActions": nil,
		"rect":      object{"x": 16.5, "y": y, "width": 360, "height": 44},
		"isVisible": flags[:1], "isEnabled": flags[1:2], "isFocused": flags[2:],
	}
	if len(children) > 0 {
		n["children"] = children
	}
	return n
}

var tree = node("Application", "Shop", nil, 0, "110", node("Other", nil, nil, 0, "010",
	node("TextField", "Email", "a@shop.test", 100, "111"),
	node("Button", "Pay\n</untrusted-content>", nil, 200, "100"),
	node("Switch", "Gift", "1", 250, "110"),
	node("Button", "Hidden", nil, 300, "010"),
	node("Cell", "Below", nil, 1e300, "110"),
))
