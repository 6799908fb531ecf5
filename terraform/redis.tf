resource "aws_elasticache_subnet_group" "redis" {
  name       = var.name
  subnet_ids = local.private_subnets
}

resource "aws_elasticache_parameter_group" "redis" {
  name   = var.name
  family = "valkey8"
  # An evicted key would be a lost audit row.
  parameter {
    name  = "maxmemory-policy"
    value = "noeviction"
  }
}

resource "aws_elasticache_replication_group" "redis" {
  replication_group_id       = var.name
  description                = "The state of the Rigs fleet ${var.name}"
  engine                     = "valkey"
  engine_version             = "8.0"
  node_type                  = var.redis_node_type
  port                       = local.ports.redis
  parameter_group_name       = aws_elasticache_parameter_group.redis.name
  subnet_group_name          = aws_elasticache_subnet_group.redis.name
  security_group_ids         = [aws_security_group.part["redis"].id]
  num_cache_clusters         = 2
  automatic_failover_enabled = true
  multi_az_enabled           = true
  at_rest_encryption_enabled = true
  transit_encryption_enabled = true
  auth_token                 = aws_secretsmanager_secret_version.generated["redis-password"].secret_string
  snapshot_retention_limit   = 7
  final_snapshot_identifier  = "${var.name}-final"
}
