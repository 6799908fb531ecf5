// Package sealed encrypts streams of any length, such as a saved
// machine. A stream is a line that names its version, and then an age file.
package sealed

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"filippo.io/age"
)

const heading = "rigs-sealed/1\n"

// Key both seals and opens. Streams that share one can be swapped for each other,
// unless their reader knows their checksums.
type Key string

// NewKey makes a random key.
func NewKey() (Key, error) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		return "", fmt.Errorf("make key: %w", err)
	}
	return Key(identity.String()), nil
}

const derivedPrefix = "derived:"

// Derived makes a key of a secret that is too long to guess.
func Derived(secret string) Key { return Key(derivedPrefix + secret) }

func (k Key) halves() (age.Recipient, age.Identity, error) {
	if secret, ok := strings.CutPrefix(string(k), derivedPrefix); ok {
		recipient, err := age.NewScryptRecipient(secret)
		if err != nil {
			return nil, nil, err
		}
		identity, err := age.NewScryptIdentity(secret)
		if err != nil {
			return nil, nil, err
		}
		// Stretching is for secrets that people choose.
		recipient.SetWorkFactor(1)
		identity.SetMaxWorkFactor(1)
		return recipient, identity, nil
	}
	identity, err := age.ParseX25519Identity(string(k))
	if err != nil {
		return nil, nil, errors.New("the key is malformed") // The cause may quote it.
	}
	return identity.Recipient(), identity, nil
}

// Write seals what produce writes. If it fails, what reached to does not open.
func (k Key) Write(to io.Writer, produce func(io.Writer) error) error {
	recipient, _, err := k.halves()
	if err != nil {
		return err
	}
	if _, err := io.WriteString(to, heading); err != nil {
		return err
	}
	encrypted, err := age.Encrypt(to, recipient)
	if err != nil {
		return err
	}
	if err := produce(encrypted); err != nil {
		return err
	}
	return encrypted.Close()
}

// Read gives consume a stream's content. Every byte that it gets is authentic,
// and Read succeeds only if the stream was whole.
func (k Key) Read(from io.Reader, consume func(io.Reader) error) error {
	content, err := k.open(from)
	if err != nil {
		return err
	}
	if err := consume(content); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, content)
	return err
}

func (k Key) open(from io.Reader) (io.Reader, error) {
	_, identity, err := k.halves()
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(from)
	if line, err := buffered.ReadSlice('\n'); err != nil && !errors.Is(err, bufio.ErrBufferFull) {
		return nil, fmt.Errorf("read heading: %w", err)
	} else if string(line) != heading {
		return nil, fmt.Errorf("its format is %.32q, and this program reads %q", line, heading)
	}
	content, err := age.Decrypt(buffered, identity)
	if err != nil {
		return nil, fmt.Errorf("decrypt: %w", err)
	}
	return content, nil
}
