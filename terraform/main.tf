terraform {
  required_version = ">= 1.11"
  required_providers {
    aws = {
      source  = "registry.terraform.io/hashicorp/aws"
      version = "~> 6.33"
    }
  }
}

provider "aws" {
  region = var.region
  default_tags {
    tags = { Fleet = var.name }
  }
}

data "aws_caller_identity" "current" {}

data "aws_partition" "current" {}

locals {
  ports = { api = 7900, gateway_link = 7901, host_link = 7902, metrics = 7903, redis = 6379 }
}
