package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/rigs/rigs/gateway/cli"
	"github.com/rigs/rigs/shim/autoscale"
)

var (
	// A setting's value is captured where it is plain text.
	setting = regexp.MustCompile(`(?m)^ *(RIG_\w+) *= *(?:"([^"$]*)"$)?`)
	rigCall = regexp.MustCompile(`(?m)(?:^|^exec |\$\()rig ([^)\n]+)`)
)

func terraformFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../../terraform", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// A daemon ignores a variable that it does not know, so nothing else would
// notice a renamed flag.
func TestTerraformUsesRealFlags(t *testing.T) {
	for script, variables := range map[string]string{"gateway.sh": "gateways.tf", "host.sh": "hosts.tf", "join-token.sh": ""} {
		t.Run(script, func(t *testing.T) {
			source := terraformFile(t, "boot/"+script)
			calls := rigCall.FindAllStringSubmatch(source, -1)
			if variables != "" {
				source += terraformFile(t, variables)
			}
			settings := setting.FindAllStringSubmatch(source, -1)
			if len(calls) == 0 || len(settings) == 0 {
				t.Fatalf("found %d calls of rig and %d settings", len(calls), len(settings))
			}
			for _, found := range settings {
				t.Setenv(found[1], cmp.Or(found[2], "1"))
			}
			var known []string
			for _, call := range calls {
				parsed, err := cli.NewParser(new(cli.Globals), grammar()).Parse(strings.Fields(call[1]))
				if err != nil {
					t.Fatalf("rig %s: %v", call[1], err)
				}
				known = append(known, variablesOf(parsed)...)
			}
			for _, found := range settings {
				if !slices.Contains(known, found[1]) {
					t.Errorf("%s is not a flag's variable", found[1])
				}
			}
		})
	}
}

func variablesOf(parsed *kong.Context) (names []string) {
	for _, flag := range parsed.Flags() {
		names = append(names, flag.Envs...)
	}
	return names
}

func TestTerraformUsesTheShimsAWSNames(t *testing.T) {
	hosts := terraformFile(t, "hosts.tf")
	for _, name := range []string{autoscale.Hook, autoscale.Namespace, autoscale.Dimension, autoscale.FreeMetric, autoscale.BudgetMetric} {
		if !strings.Contains(hosts, strconv.Quote(name)) {
			t.Errorf("hosts.tf lacks %q", name)
		}
	}
}
