# What gateways and hosts share: an image, and a first boot that installs the
# release and starts the role's units from boot/.

locals {
  roles   = toset(["gateway", "host"])
  profile = { gateway = local.gateway, host = local.host }

  environment = {
    for role in local.roles : role => merge(local.profile[role].environment, {
      AWS_DEFAULT_REGION = var.region
      RELEASE_URL        = "s3://${aws_s3_object.release.bucket}/${aws_s3_object.release.key}"
      RELEASE_SHA256     = local.release_sha256
      JOIN_TOKEN_ID      = aws_secretsmanager_secret.join_token.arn
    })
  }

  cloud_config = {
    for role in local.roles : role => {
      package_update = true
      packages       = concat(["awscli", "ca-certificates"], local.profile[role].packages)
      write_files = concat(
        [{
          path        = "/etc/rigs/environment"
          permissions = "0644"
          content     = join("", [for name, value in local.environment[role] : "${name}=${value}\n"])
        }],
        [for name in concat(["install.sh", "secret.sh"], local.profile[role].files) : {
          path        = endswith(name, ".sh") ? "/opt/rigs/${name}" : "/etc/systemd/system/${name}"
          permissions = endswith(name, ".sh") ? "0755" : "0644"
          content     = file("${path.module}/boot/${name}")
        }],
      )
      runcmd = [concat(["/opt/rigs/install.sh"], local.profile[role].units)]
    }
  }
}

data "aws_ami" "debian" {
  most_recent = true
  owners      = ["136693071363"] # Debian
  filter {
    name   = "name"
    values = ["debian-12-amd64-*"]
  }
}

resource "aws_launch_template" "instance" {
  for_each               = local.roles
  name_prefix            = "${var.name}-${each.key}-"
  image_id               = data.aws_ami.debian.id
  instance_type          = local.profile[each.key].instance_type
  key_name               = var.ssh_key_name
  vpc_security_group_ids = [aws_security_group.part[each.key].id]
  user_data              = base64encode("#cloud-config\n${yamlencode(local.cloud_config[each.key])}")

  iam_instance_profile {
    arn = aws_iam_instance_profile.instance[each.key].arn
  }

  metadata_options {
    http_endpoint               = "enabled"
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }

  dynamic "cpu_options" {
    for_each = local.profile[each.key].nested ? ["enabled"] : []
    content {
      nested_virtualization = cpu_options.value
    }
  }

  block_device_mappings {
    device_name = data.aws_ami.debian.root_device_name
    ebs {
      volume_type = "gp3"
      volume_size = local.profile[each.key].disk_gb
      encrypted   = true
    }
  }

  tag_specifications {
    resource_type = "instance"
    tags          = { Name = "${var.name}-${each.key}", Fleet = var.name }
  }

  depends_on = [aws_secretsmanager_secret_version.generated]
}
