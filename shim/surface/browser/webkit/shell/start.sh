#!/bin/bash
# Runs the display, the driver and the browser until any one of them ends.
# Usage: start.sh DRIVER_PORT INSPECTOR_PORT BROWSER_ARGUMENT...
set -eu
trap 'kill -KILL $(jobs -p)' EXIT
# 127.0.0.1 leads out of the machine.
inspector=127.0.0.2:$2
WebKitWebDriver --host=127.0.0.1 --port="$1" --target="$inspector" --replace-on-new-session &
shift 2

# Xvfb names its display once it is ready.
exec 3< <(exec Xvfb -displayfd 1 -nolisten tcp -screen 0 2560x1600x24 -dpi 96 -extension GLX)
read -r -u 3 display
DISPLAY=:$display WEBKIT_INSPECTOR_SERVER=$inspector gjs -m "${0%/*}/main.js" "$@" &
wait -n
