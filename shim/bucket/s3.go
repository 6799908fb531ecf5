package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const (
	dialTimeout   = 5 * time.Second
	answerTimeout = 30 * time.Second
	// idleConnections lets a page of rows be read without new handshakes.
	idleConnections = 32
)

// S3 is a Bucket under a prefix of an S3 bucket.
type S3 struct {
	client       *s3.Client
	name, prefix string
}

// OpenS3 takes s3://BUCKET/PREFIX. The region, the credentials and any other
// endpoint come from AWS's usual variables and files. It makes no request.
func OpenS3(ctx context.Context, location string) (*S3, error) {
	address, err := url.Parse(strings.TrimSpace(location))
	if err != nil || address.Scheme != "s3" || address.Host == "" || address.User != nil || address.Port()+address.RawQuery+address.Fragment != "" {
		return nil, errors.New("it must read like s3://BUCKET/PREFIX; name another server than AWS's in AWS_ENDPOINT_URL_S3")
	}
	client := awshttp.NewBuildableClient().
		WithDialerOptions(func(dialer *net.Dialer) { dialer.Timeout = dialTimeout }).
		WithTransportOptions(func(transport *http.Transport) {
			transport.ResponseHeaderTimeout, transport.MaxIdleConnsPerHost = answerTimeout, idleConnections
		})
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(client))
	if err != nil {
		return nil, fmt.Errorf("load AWS settings: %w", err)
	}
	if settings.Region == "" {
		return nil, errors.New("S3 needs a region; set AWS_REGION")
	}
	return NewS3(settings, address.Host, address.Path), nil
}

// NewS3 is OpenS3 with the settings given.
func NewS3(settings aws.Config, name, prefix string) *S3 {
	client := s3.NewFromConfig(settings, func(options *s3.Options) {
		// Other servers seldom have a host name for each bucket.
		options.UsePathStyle = options.BaseEndpoint != nil
		options.DisableLogOutputChecksumValidationSkipped = true
	})
	return &S3{client: client, name: name, prefix: strings.Trim(prefix, "/")}
}

// key refuses a name that would leave the prefix.
func (b *S3) key(name string) (string, error) {
	if !fs.ValidPath(name) {
		return "", fmt.Errorf("find %.200q: %w", name, fs.ErrInvalid)
	}
	return path.Join(b.prefix, name), nil
}

// Put uploads a large object in parts.
func (b *S3) Put(ctx context.Context, name string, content io.Reader) error {
	key, err := b.key(name)
	if err != nil {
		return err
	}
	uploader := transfermanager.New(b.client, func(options *transfermanager.Options) { options.FailTimeout = answerTimeout })
	if _, err := uploader.UploadObject(ctx, &transfermanager.UploadObjectInput{Bucket: &b.name, Key: &key, Body: content}); err != nil {
		return fmt.Errorf("put %s: %w", key, err)
	}
	return nil
}

// Get streams an object.
func (b *S3) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	key, err := b.key(name)
	if err != nil {
		return nil, err
	}
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key})
	if _, missing := errors.AsType[*types.NoSuchKey](err); missing {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", key, err)
	}
	return object.Body, nil
}

// Remove lists the folder and deletes what it finds.
func (b *S3) Remove(ctx context.Context, folder string) error {
	return b.walk(ctx, folder, func(object types.Object) error {
		if _, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: object.Key}); err != nil {
			return fmt.Errorf("delete %s: %w", *object.Key, err)
		}
		return nil
	})
}

// Size lists the folder.
func (b *S3) Size(ctx context.Context, folder string) (bytes int64, err error) {
	err = b.walk(ctx, folder, func(object types.Object) error {
		bytes += aws.ToInt64(object.Size)
		return nil
	})
	return bytes, err
}

func (b *S3) walk(ctx context.Context, folder string, visit func(types.Object) error) error {
	key, err := b.key(folder)
	if err != nil {
		return err
	}
	for pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(key + "/")}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("list %s: %w", key, err)
		}
		for _, object := range page.Contents {
			if err := visit(object); err != nil {
				return err
			}
		}
	}
	return nil
}
