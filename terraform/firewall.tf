locals {
  # Every connection that one part may open to another.
  paths = {
    requests = { from = "api", to = "gateway", port = local.ports.api }
    reports  = { from = "host", to = "link", port = local.ports.gateway_link }
    relayed  = { from = "link", to = "gateway", port = local.ports.gateway_link }
    calls    = { from = "gateway", to = "host", port = local.ports.host_link }
    state    = { from = "gateway", to = "redis", port = local.ports.redis }
  }

  entrances = merge(
    { for cidr in var.client_cidrs : "api ${cidr}" => { to = "api", cidr = cidr, port = 443 } },
    { for entry in setproduct(["gateway", "host"], var.admin_cidrs, [22, local.ports.metrics]) :
      join(" ", entry) => { to = entry[0], cidr = entry[1], port = entry[2] }
    },
  )
}

resource "aws_security_group" "part" {
  for_each    = toset(["api", "link", "gateway", "host", "redis"])
  name_prefix = "${var.name}-${each.key}-"
  vpc_id      = aws_vpc.fleet.id
}

resource "aws_vpc_security_group_ingress_rule" "path" {
  for_each                     = local.paths
  security_group_id            = aws_security_group.part[each.value.to].id
  referenced_security_group_id = aws_security_group.part[each.value.from].id
  ip_protocol                  = "tcp"
  from_port                    = each.value.port
  to_port                      = each.value.port
}

resource "aws_vpc_security_group_ingress_rule" "entrance" {
  for_each          = local.entrances
  security_group_id = aws_security_group.part[each.value.to].id
  cidr_ipv4         = each.value.cidr
  ip_protocol       = "tcp"
  from_port         = each.value.port
  to_port           = each.value.port
}

resource "aws_vpc_security_group_egress_rule" "balancer" {
  for_each                     = { for name, path in local.paths : name => path if contains(["api", "link"], path.from) }
  security_group_id            = aws_security_group.part[each.value.from].id
  referenced_security_group_id = aws_security_group.part[each.value.to].id
  ip_protocol                  = "tcp"
  from_port                    = each.value.port
  to_port                      = each.value.port
}

# An allowlist entry or a webhook may name any port. The daemons guard the addresses.
resource "aws_vpc_security_group_egress_rule" "instance" {
  for_each          = toset(["gateway", "host"])
  security_group_id = aws_security_group.part[each.key].id
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "tcp"
  from_port         = 1
  to_port           = 65535
}
