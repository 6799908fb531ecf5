locals {
  host_group       = "${var.name}-hosts"
  metric_namespace = "Rigs"

  host = {
    instance_type = var.host_instance_type
    disk_gb       = var.host_disk_gb
    nested        = !strcontains(var.host_instance_type, ".metal")
    packages      = ["debian-archive-keyring", "e2fsprogs", "fakeroot", "libturbojpeg0", "mmdebstrap", "qemu-system-x86", "qemu-utils", "uidmap"]
    files         = ["host.sh", "rigs-host.service"]
    units         = ["rigs-host.service"]
    environment = {
      RIG_GATEWAY           = "${aws_lb.link.dns_name}:${local.ports.gateway_link}"
      RIG_LINK_LISTEN       = ":${local.ports.host_link}"
      RIG_METRICS_LISTEN    = ":${local.ports.metrics}"
      RIG_DATA_DIR          = "/var/lib/rigs/data"
      RIG_PACK_DIR          = "/var/lib/rigs/packs"
      RIG_ARCHIVE           = local.archive_url
      RIG_LOG_FORMAT        = "json"
      RIG_AWS_GROUP         = local.host_group
      RIG_AWS_DRAIN_TIMEOUT = "${var.drain_minutes}m"
    }
  }
}

resource "aws_autoscaling_group" "hosts" {
  name                = local.host_group
  min_size            = var.hosts.min
  max_size            = var.hosts.max
  vpc_zone_identifier = local.private_subnets
  # A new host builds its packs before it joins.
  default_instance_warmup = 1200
  # Evening out the zones is not worth a drain.
  suspended_processes = ["AZRebalance"]

  launch_template {
    id      = aws_launch_template.instance["host"].id
    version = aws_launch_template.instance["host"].latest_version
  }

  # The shim sends heartbeats while it drains. An instance with no shim goes at the timeout.
  initial_lifecycle_hook {
    name                 = "rigs-drain"
    lifecycle_transition = "autoscaling:EC2_INSTANCE_TERMINATING"
    heartbeat_timeout    = 600
    default_result       = "CONTINUE"
  }

  instance_refresh {
    strategy = "Rolling"
    preferences {
      min_healthy_percentage = 100
      max_healthy_percentage = 200
    }
  }
}

resource "aws_autoscaling_policy" "hosts" {
  name                   = "memory"
  autoscaling_group_name = aws_autoscaling_group.hosts.name
  policy_type            = "TargetTrackingScaling"
  target_tracking_configuration {
    target_value = var.host_memory_target
    customized_metric_specification {
      # Target tracking needs a figure that falls as hosts are added.
      metrics {
        id          = "used"
        expression  = "100 * (1 - free / budget)"
        return_data = true
      }
      dynamic "metrics" {
        for_each = { free = "FreeMemory", budget = "MemoryBudget" }
        content {
          id          = metrics.key
          return_data = false
          metric_stat {
            stat = "Sum"
            metric {
              namespace   = local.metric_namespace
              metric_name = metrics.value
              dimensions {
                name  = "AutoScalingGroupName"
                value = local.host_group
              }
            }
          }
        }
      }
    }
  }
}
