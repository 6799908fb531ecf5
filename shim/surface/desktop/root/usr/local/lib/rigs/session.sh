#!/usr/bin/env bash
# Runs X and XFCE for as long as X lasts. Says "ready" on
# standard output once the desktop shows.
set -eu
exec 3>&1 1>&2
# A panel that loses X can hang, and then ignores a gentler signal.
trap 'kill -KILL 0' EXIT

# device NAME ALIAS describes the hypervisor's input device of that name to X.
device() {
	local event
	for event in /sys/class/input/event*; do
		if grep -qs "$1" "$event/device/name"; then
			sudo chown "$USER" "/dev/input/${event##*/}"
			# The grab keeps keys such as ctrl+alt+Delete from the kernel.
			printf 'Section "InputDevice"\nIdentifier "%s"\nDriver "evdev"\nOption "Device" "%s"\nOption "GrabDevice"\nOption "AutoServerLayout"\nEndSection\n' \
				"$2" "/dev/input/${event##*/}"
		fi
	done
}

# await COMMAND... runs it until it succeeds, or X has gone.
await() {
	until "$@" >/dev/null 2>&1; do
		kill -0 "$server"
		sleep 0.05
	done
}

keep_running() {
	while true; do
		"$@" || true
		sleep 1
	done
}

managed() { xprop -root _NET_SUPPORTING_WM_CHECK | grep -q 'window id'; }
shown() { xprop -root _NET_CLIENT_LIST | grep -q ,; }

sudo install -d -m 1777 /tmp/.X11-unix
sudo install -d -m 700 -o "$USER" "$XDG_RUNTIME_DIR"
# Unpacking lost the times that the font cache was made for. Zero matches any.
sudo find /usr/share/fonts /usr/local/share/fonts -type d -exec touch --date=@0 {} +
rm -f /tmp/.X0-lock
mkdir -p ~/Desktop ~/Downloads ~/Drops
{
	cat /etc/X11/rigs.conf
	device Keyboard keyboard
	# Under another name, GTK would take it for a touchscreen.
	device Tablet mouse
} | sudo tee /etc/X11/xorg.conf >/dev/null

/usr/lib/xorg/Xorg :0 -nolisten tcp -noreset -s 0 -dpi 96 -extension GLX -logfile "$XDG_RUNTIME_DIR/Xorg.log" 3>&- &
server=$!
dbus-daemon --session --nofork --nosyslog --address="$DBUS_SESSION_BUS_ADDRESS" 3>&- &
await xprop -root

# Browsers' sandboxes need user namespaces, which a container withholds.
if ! unshare --user true 2>/dev/null; then
	export WEBKIT_DISABLE_SANDBOX_THIS_IS_DANGEROUS=1
fi
xfsettingsd --sm-client-disable --disable-wm-check &
keep_running xfwm4 --sm-client-disable --compositor=off &
await managed
keep_running xfce4-panel --sm-client-disable --disable-wm-check &
keep_running xfdesktop --sm-client-disable --disable-wm-check &
await shown
echo ready >&3
wait "$server"
