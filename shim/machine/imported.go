package machine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/rigs/rigs/shim/guest"
	"github.com/rigs/rigs/shim/pack"
	"github.com/rigs/rigs/shim/rig"
)

const (
	rebuild = "rebuild the image from `rig image export desktop`, and import it again"
	// checkLimit allows for emulation on a busy host.
	checkLimit = 3 * time.Minute
)

// desktopPrograms are those that a desktop's session runs.
var desktopPrograms = strings.Fields(`tar /usr/lib/xorg/Xorg xprop dbus-daemon pulseaudio xfsettingsd xfwm4 xfce4-panel xfdesktop`)

// describeImage prints the protocol in the file $0, then on one line what is
// lacking: the user's account, sudo, or any program that is named.
var describeImage = fmt.Sprintf(`read -r protocol _ <"$0"
echo "$protocol"
[[ $(id -un) == %[1]s && -w %[2]s ]] || printf ', the user %[1]s with id %[3]d and its home'
sudo -n true >/dev/null || printf ', sudo with no password'
for program; do command -v "$program" >/dev/null || printf ', %%s' "$program"; done`, guest.User, guest.Home, guest.UID)

// CheckImport boots an imported desktop image, and says what it lacks.
func (s Spec) CheckImport(ctx context.Context, file pack.Import, progress pack.Progress) error {
	limited, cancel := context.WithTimeoutCause(ctx, checkLimit, fmt.Errorf("it has not answered for %v", checkLimit))
	defer cancel()
	var verdict error
	err := s.inspect(limited, pack.Pack{Import: &file}, progress, func(ctx context.Context, m *Machine) error {
		argv := append(append(guest.Bash(describeImage), pack.ProtocolFile), desktopPrograms...)
		result, err := m.Guest.Exec(ctx, guest.Command{Argv: argv, Cwd: "/"}, nil)
		verdict = judgeImport(result)
		return err
	})
	if err != nil && ctx.Err() == nil {
		return rig.Errorf(rig.Invalid, "the image does not boot, which needs its whole disk to be one ext4 file system with no partition table; %s (%v)", rebuild, err)
	}
	return errors.Join(err, verdict)
}

func judgeImport(result guest.ExecResult) error {
	first, lacking, _ := strings.Cut(string(result.Stdout), "\n")
	switch protocol, _ := strconv.Atoi(strings.TrimSpace(first)); {
	case result.Code != 0:
		return rig.Errorf(rig.Invalid, "the image lacks a working /bin/bash; %s", rebuild)
	case protocol < pack.Protocol:
		return rig.Errorf(rig.NotFound, "the image is too old, as its %s does not say %d or more; %s", pack.ProtocolFile, pack.Protocol, rebuild)
	case lacking != "":
		return rig.Errorf(rig.Invalid, "the image lacks %s; %s", lastWords([]byte(strings.TrimPrefix(lacking, ", "))), rebuild)
	}
	return nil
}

// imported gives the pack of the spec's imported image. It is checked again,
// since this program may be newer than the one that took it.
func (s Spec) imported(ctx context.Context, progress pack.Progress) (pack.Pack, error) {
	file, err := s.Import(ctx, progress)
	if err == nil {
		err = s.CheckImport(ctx, file, func(step string) { progress("checking the image: " + step) })
	}
	if err != nil {
		return pack.Pack{}, err
	}
	return s.Packs.Imported(ctx, s.Surface.Recipe(), file, progress)
}
