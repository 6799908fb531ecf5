variable "name" {
  description = "The prefix of every resource's name."
  type        = string
  default     = "rigs"
  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,18}[a-z0-9]$", var.name))
    error_message = "Use 2 to 20 lower-case letters, digits or hyphens, starting with a letter."
  }
}

variable "region" {
  description = "The AWS region."
  type        = string
}

variable "zones" {
  description = "Two or three of the region's availability zones that offer host_instance_type."
  type        = list(string)
  validation {
    condition     = contains([2, 3], length(var.zones)) && length(distinct(var.zones)) == length(var.zones)
    error_message = "Name two or three different zones."
  }
}

variable "vpc_cidr" {
  description = "The addresses of the new VPC."
  type        = string
  default     = "10.70.0.0/16"
}

variable "domain" {
  description = "The name at which clients reach the API, such as rigs.example.com."
  type        = string
  validation {
    condition     = can(regex("^([a-z0-9-]+\\.)+[a-z]+$", var.domain))
    error_message = "Give a lower-case host name, with no scheme or path."
  }
}

variable "preview_domain" {
  description = "Serves preview links at *.preview_domain. They show guests' pages, so use a domain that serves nothing else."
  type        = string
  default     = ""
  validation {
    condition     = can(regex("^(([a-z0-9-]+\\.)+[a-z]+)?$", var.preview_domain))
    error_message = "Give a lower-case domain, with no scheme or wildcard."
  }
}

variable "certificate_arn" {
  description = "An ACM certificate for domain, and for *.preview_domain if that is set."
  type        = string
}

variable "release_archive" {
  description = "The path of the linux-amd64 archive that `make dist` wrote."
  type        = string
  validation {
    condition     = fileexists(var.release_archive)
    error_message = "There is no such file; `make dist` writes one."
  }
}

variable "client_cidrs" {
  description = "Who may reach the API."
  type        = set(string)
  default     = ["0.0.0.0/0"]
}

variable "admin_cidrs" {
  description = "Private ranges that may reach the instances' SSH and metrics ports."
  type        = set(string)
  default     = []
}

variable "ssh_key_name" {
  description = "An EC2 key pair for the instances' user admin."
  type        = string
  default     = null
}

variable "gateway_instance_type" {
  description = "An x86 instance type for gateways."
  type        = string
  default     = "c7i.large"
}

variable "gateways" {
  description = "The bounds of the gateways' group."
  type        = object({ min = number, max = number })
  default     = { min = 2, max = 10 }
}

variable "host_instance_type" {
  description = "An x86 instance type that has KVM."
  type        = string
  default     = "m8i.4xlarge"
  validation {
    condition     = can(regex("^[cmr]8i(-flex)?\\.|\\.metal", var.host_instance_type))
    error_message = "KVM needs a .metal type, or C8i, M8i or R8i for nested virtualization."
  }
}

variable "hosts" {
  description = "The bounds of the hosts' group."
  type        = object({ min = number, max = number })
  default     = { min = 1, max = 20 }
  validation {
    condition     = var.hosts.min >= 1
    error_message = "Keep at least one host: the group scales on what hosts publish."
  }
}

variable "host_disk_gb" {
  description = "The size of each host's disk, which holds packs and rigs' disks."
  type        = number
  default     = 500
}

variable "host_memory_target" {
  description = "The percentage of the hosts' memory budgets that the group tries to keep in use."
  type        = number
  default     = 60
}

variable "share_packs" {
  description = "Whether hosts fetch the packs that others built. One compromised host could then choose what the rest boot."
  type        = bool
  default     = false
}

variable "drain_minutes" {
  description = "How long a host's rigs get to finish before it is terminated. The default is a terminal's whole life."
  type        = number
  default     = 480
  validation {
    condition     = var.drain_minutes >= 1 && var.drain_minutes <= 960
    error_message = "Give 1 to 960: AWS ends a lifecycle hook after 100 heartbeat timeouts."
  }
}

variable "redis_node_type" {
  description = "The ElastiCache node type."
  type        = string
  default     = "cache.m7g.large"
}
