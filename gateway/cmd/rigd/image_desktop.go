package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rigs/rigs/gateway/cli"
	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim"
	"github.com/rigs/rigs/shim/pack"
)

type imageExportCmd struct {
	packFlags
	Model string `arg:"" enum:"desktop" help:"What to export: desktop."`
	File  string `arg:"" optional:"" type:"path" default:"desktop.qcow2" help:"The file to make (desktop.qcow2)."`
}

func (c *imageExportCmd) Run(ctx context.Context, g *cli.Globals) error {
	if _, err := os.Lstat(c.File); err == nil {
		return fmt.Errorf("%s exists; remove it, or name another file", c.File)
	}
	if err := shim.ExportDesktop(ctx, pack.NewStore(string(c.PackDir)), c.File, cli.Progress); err != nil {
		return err
	}
	return g.Print(map[string]string{"file": c.File}, c.File)
}

type imageImportCmd struct {
	cli.Remote
	Source   string `arg:"" name:"file-or-url" help:"A qcow2 file, or its URL."`
	Checksum string `name:"sha256" env:"-" placeholder:"HEX" help:"The file's checksum, which a URL needs."`
}

func (c *imageImportCmd) Run(ctx context.Context, g *cli.Globals) error {
	gateway, err := c.Connect(g)
	if err != nil {
		return err
	}
	var image schema.DesktopImage
	switch {
	case !strings.Contains(c.Source, "://"):
		image, err = c.upload(ctx, gateway)
	case c.Checksum == "":
		err = errors.New("a URL needs --sha256")
	default:
		cli.Progress("a host is downloading and checking the image")
		image, err = gateway.ImportDesktop(ctx, schema.DesktopImageSource{URL: c.Source, SHA256: c.Checksum})
	}
	if err != nil {
		return err
	}
	return g.Print(image, "new desktops boot sha256:"+image.SHA256)
}

func (c *imageImportCmd) upload(ctx context.Context, gateway *client.Client) (image schema.DesktopImage, err error) {
	file, err := os.Open(c.Source)
	if err != nil {
		return image, err
	}
	defer file.Close()
	cli.Progress("uploading and checking the image")
	if c.Checksum == "" {
		hash := sha256.New()
		if _, err = io.Copy(hash, file); err == nil {
			_, err = file.Seek(0, io.SeekStart)
		}
		if err != nil {
			return image, err
		}
		c.Checksum = hex.EncodeToString(hash.Sum(nil))
	}
	return gateway.UploadDesktop(ctx, file, c.Checksum)
}

type imageResetCmd struct{ cli.Remote }

func (c *imageResetCmd) Run(ctx context.Context, g *cli.Globals) error {
	gateway, err := c.Connect(g)
	if err == nil {
		err = gateway.ResetDesktop(ctx)
	}
	if err != nil {
		return err
	}
	return g.Print(map[string]any{"desktop_image": nil}, "new desktops boot the default image")
}
