package egressdns

import (
	"testing"
	"time"

	"gotest.tools/v3/assert"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
)

func TestAConnectionOutlastsAPausedGuest(t *testing.T) {
	r := newRig(t)
	// Each resend stands for two minutes.
	hurried := r.gate.network.stack
	assert.Assert(t, hurried.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPMinRTOOption(time.Millisecond))) == nil)
	assert.Assert(t, hurried.SetTransportProtocolOption(tcp.ProtocolNumber, new(tcpip.TCPMaxRTOOption(2*time.Millisecond))) == nil)
	listener, err := gonet.ListenTCP(r.guest, fullAddress(GuestIP, 7), ipv4.ProtocolNumber)
	assert.NilError(t, err)
	defer listener.Close()
	ours, err := r.gate.DialGuest(t.Context(), 7)
	assert.NilError(t, err)
	r.own(ours)
	theirs := r.accept(listener)

	r.paused.Store(true)
	send(t, ours, "still here")
	eventually(t, "a hundred resends", func() bool { return hurried.Stats().TCP.Retransmits.Value() > 100 })
	r.paused.Store(false)
	expect(t, theirs, "still here")
}
