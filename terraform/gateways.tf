locals {
  gateway = {
    instance_type = var.gateway_instance_type
    disk_gb       = 50
    nested        = false
    packages      = []
    files         = ["gateway.sh", "rigs-gateway.service", "join-token.sh", "rigs-join-token.service", "rigs-join-token.timer"]
    units         = ["rigs-gateway.service", "rigs-join-token.timer"]
    environment = {
      RIG_LISTEN         = ":${local.ports.api}"
      RIG_LINK_LISTEN    = ":${local.ports.gateway_link}"
      RIG_METRICS_LISTEN = ":${local.ports.metrics}"
      RIG_PUBLIC_URL     = "https://${var.domain}"
      RIG_PREVIEW_DOMAIN = var.preview_domain
      RIG_ARCHIVE        = local.archive_url
      RIG_LOG_FORMAT     = "json"
      RIG_SHUTDOWN_GRACE = "30s"
      REDIS_ADDRESS      = "${aws_elasticache_replication_group.redis.primary_endpoint_address}:${local.ports.redis}"
      REDIS_PASSWORD_ID  = aws_secretsmanager_secret.generated["redis-password"].arn
      GATEWAY_SECRET_ID  = aws_secretsmanager_secret.generated["gateway-secret"].arn
      OPERATOR_TOKEN_ID  = aws_secretsmanager_secret.generated["operator-token"].arn
    }
  }
}

resource "aws_autoscaling_group" "gateways" {
  name                      = "${var.name}-gateways"
  min_size                  = var.gateways.min
  max_size                  = var.gateways.max
  vpc_zone_identifier       = local.private_subnets
  target_group_arns         = [aws_lb_target_group.api.arn, aws_lb_target_group.link.arn]
  health_check_type         = "ELB"
  health_check_grace_period = 600
  default_instance_warmup   = 300

  launch_template {
    id      = aws_launch_template.instance["gateway"].id
    version = aws_launch_template.instance["gateway"].latest_version
  }

  instance_refresh {
    strategy = "Rolling"
    preferences {
      min_healthy_percentage = 100
      max_healthy_percentage = 200
    }
  }
}

resource "aws_autoscaling_policy" "gateways" {
  name                   = "cpu"
  autoscaling_group_name = aws_autoscaling_group.gateways.name
  policy_type            = "TargetTrackingScaling"
  target_tracking_configuration {
    target_value = 50
    predefined_metric_specification {
      predefined_metric_type = "ASGAverageCPUUtilization"
    }
  }
}
