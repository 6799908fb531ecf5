output "url" {
  description = "The API's address, for RIG_URL."
  value       = "https://${var.domain}"
}

output "load_balancer" {
  description = "The name at which to point domain and *.preview_domain."
  value       = aws_lb.api.dns_name
}

output "operator_token_secret" {
  description = "The secret in Secrets Manager that holds the operator's token."
  value       = aws_secretsmanager_secret.generated["operator-token"].arn
}

output "vpc_id" {
  description = "The VPC, for peering."
  value       = aws_vpc.fleet.id
}
