package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/rigs/rigs/certs"
)

type certCmd struct {
	Role  certs.Role `arg:"" enum:"gateway,shim" help:"gateway or shim."`
	Name  string     `arg:"" help:"The holder's name. Each shim needs its own."`
	CADir folder     `name:"ca-dir" required:"" placeholder:"DIR" help:"The fleet's authority, made on first use. Keep it off the hosts."`
	Out   string     `short:"o" type:"path" placeholder:"FILE" help:"Where to write the identity (NAME.pem)."`
}

func (c *certCmd) Run(g *globals) error {
	authority, err := certs.OpenAuthority(string(c.CADir))
	if err != nil {
		return err
	}
	identity, err := authority.Issue(c.Role, c.Name)
	if err != nil {
		return err
	}
	path := cmp.Or(c.Out, c.Name+".pem")
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s already exists; remove it, or choose another --out", path)
	}
	if err := identity.Save(path); err != nil {
		return err
	}
	return g.print(map[string]string{"role": string(c.Role), "name": c.Name, "path": path}, path)
}
