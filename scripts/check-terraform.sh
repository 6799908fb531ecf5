#!/usr/bin/env bash
# Checks terraform/ against a mock provider. Once its tools are installed, it uses no network.
set -euo pipefail
cd "$(dirname "$0")/.."

tools=$(scripts/conda-tools.sh terraform opentofu=1.11.5 terraform-provider-aws=6.46.0 tflint=0.62.1)
PATH=$tools/bin:$PATH

# A copy, so that a real deployment's state, variables and lock file play no part.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R terraform/{*.tf,.tflint.hcl,boot,tests} "$copy"
cd "$copy"
export TF_CLI_CONFIG_FILE=/dev/null TF_IN_AUTOMATION=1 TFLINT_DISABLE_VERSION_CHECK=1

shellcheck boot/*.sh
tofu fmt -check -diff -recursive
tofu init -backend=false -plugin-dir "$tools/plugins" >/dev/null
tofu validate
tflint
tofu test
