# Instances read these with their roles. User data holds only their names.

locals {
  generated_secrets = toset(["gateway-secret", "operator-token", "redis-password"])
}

data "aws_secretsmanager_random_password" "generated" {
  for_each            = local.generated_secrets
  password_length     = 64
  exclude_punctuation = true
}

resource "aws_secretsmanager_secret" "generated" {
  for_each    = local.generated_secrets
  name_prefix = "${var.name}-${each.key}-"
}

resource "aws_secretsmanager_secret_version" "generated" {
  for_each      = local.generated_secrets
  secret_id     = aws_secretsmanager_secret.generated[each.key].id
  secret_string = data.aws_secretsmanager_random_password.generated[each.key].random_password
  lifecycle {
    # Each plan draws new passwords, and only the first is wanted.
    ignore_changes = [secret_string]
  }
}

# Gateways keep a short-lived token here; see boot/join-token.sh.
resource "aws_secretsmanager_secret" "join_token" {
  name_prefix = "${var.name}-join-token-"
}
