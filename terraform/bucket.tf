locals {
  archive_url    = "s3://${aws_s3_bucket.fleet.bucket}/archive"
  release_sha256 = filesha256(var.release_archive)
}

resource "aws_s3_bucket" "fleet" {
  bucket_prefix = "${var.name}-"
}

resource "aws_s3_bucket_public_access_block" "fleet" {
  bucket                  = aws_s3_bucket.fleet.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_policy" "fleet" {
  bucket = aws_s3_bucket_public_access_block.fleet.bucket
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Deny"
      Principal = "*"
      Action    = "s3:*"
      Resource  = [aws_s3_bucket.fleet.arn, "${aws_s3_bucket.fleet.arn}/*"]
      Condition = { Bool = { "aws:SecureTransport" = "false" } }
    }]
  })
}

resource "aws_s3_bucket_versioning" "fleet" {
  bucket = aws_s3_bucket.fleet.id
  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_s3_bucket_lifecycle_configuration" "fleet" {
  bucket = aws_s3_bucket_versioning.fleet.bucket
  rule {
    id     = "leftovers"
    status = "Enabled"
    filter {}
    abort_incomplete_multipart_upload {
      days_after_initiation = 1
    }
    noncurrent_version_expiration {
      noncurrent_days = 30
    }
  }
  # No host fetches a root that is more than a week old.
  rule {
    id     = "old-packs"
    status = "Enabled"
    filter {
      prefix = "archive/disks/v1/packs/"
    }
    expiration {
      days = 8
    }
  }
}

resource "aws_s3_object" "release" {
  bucket = aws_s3_bucket.fleet.id
  key    = "releases/${local.release_sha256}.tar.gz"
  source = var.release_archive
  lifecycle {
    create_before_destroy = true
  }
}
