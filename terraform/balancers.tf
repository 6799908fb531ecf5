resource "aws_lb" "api" {
  name                       = "${var.name}-api"
  load_balancer_type         = "application"
  subnets                    = values(aws_route_table_association.public)[*].subnet_id
  security_groups            = [aws_security_group.part["api"].id]
  drop_invalid_header_fields = true
  # A wait can be silent for an hour. The gateway keeps idle connections longer still.
  idle_timeout = 3660
}

resource "aws_lb_target_group" "api" {
  name                 = "${var.name}-api"
  vpc_id               = aws_vpc.fleet.id
  protocol             = "HTTP"
  port                 = local.ports.api
  deregistration_delay = 300
  health_check {
    # With /readyz, an outage of Redis would have every gateway replaced.
    path              = "/healthz"
    interval          = 10
    healthy_threshold = 2
  }
}

resource "aws_lb_listener" "api" {
  load_balancer_arn = aws_lb.api.arn
  protocol          = "HTTPS"
  port              = 443
  ssl_policy        = "ELBSecurityPolicy-TLS13-1-2-2021-06"
  certificate_arn   = var.certificate_arn
  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.api.arn
  }
}

# Hosts join and report through this one. It passes their mutual TLS on unopened.
resource "aws_lb" "link" {
  name                             = "${var.name}-link"
  load_balancer_type               = "network"
  internal                         = true
  subnets                          = local.private_subnets
  security_groups                  = [aws_security_group.part["link"].id]
  enable_cross_zone_load_balancing = true
}

resource "aws_lb_target_group" "link" {
  name                   = "${var.name}-link"
  vpc_id                 = aws_vpc.fleet.id
  protocol               = "TCP"
  port                   = local.ports.gateway_link
  connection_termination = true
  health_check {
    protocol          = "TCP"
    interval          = 10
    healthy_threshold = 2
  }
}

resource "aws_lb_listener" "link" {
  load_balancer_arn = aws_lb.link.arn
  protocol          = "TCP"
  port              = local.ports.gateway_link
  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.link.arn
  }
}
