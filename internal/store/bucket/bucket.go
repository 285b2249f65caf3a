// Package bucket opens the bucket of a store by its URL. It is apart from package store, so that only the operator carries the clouds' SDKs.
package bucket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"gocloud.dev/blob"
	_ "gocloud.dev/blob/azureblob" // azblob://
	_ "gocloud.dev/blob/gcsblob"   // gs://
	_ "gocloud.dev/blob/s3blob"    // s3://
	"gocloud.dev/gcerrors"

	"github.com/lota-operator/lota/internal/store"
)

// ofACredential matches the parameters by which other tools take one in a URL.
var ofACredential = regexp.MustCompile(`(?i)secret|password|token$|(access|account)_?key|^sig$`)

// Open checks a URL, and makes no request.
func Open(address string) (store.Bucket, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	switch {
	case err != nil:
		return nil, errors.Unwrap(err) // without the URL, which may have a password
	case u.User != nil || slices.ContainsFunc(slices.Collect(maps.Keys(u.Query())), ofACredential.MatchString):
		return nil, errors.New("the URL must have no credentials: they come from the environment")
	case u.Scheme == "file" && (u.Host != "" || !filepath.IsAbs(u.Path) || u.RawQuery != ""):
		return nil, errors.New("a folder is given by its whole path and nothing else, as in file:///var/lib/lota")
	case u.Scheme == "file":
		return folder(filepath.Clean(u.Path)), nil
	case !blob.DefaultURLMux().ValidBucketScheme(u.Scheme) || u.Host == "":
		return nil, errors.New("it must start with s3://, gs:// or azblob:// and the name of a bucket, or with file:///")
	}
	// The drivers ignore a path, and two stores that differ only in that would be one.
	query := u.Query()
	if prefix := strings.Trim(strings.Trim(u.Path, "/")+"/"+query.Get("prefix"), "/"); prefix != "" {
		query.Set("prefix", prefix+"/")
	}
	u.Path, u.RawQuery = "", query.Encode()
	return &cloud{address: u.String()}, nil
}

// cloud implements store.Bucket. It connects at its first use, and again if that has failed, since finding credentials can take a request.
type cloud struct {
	address string

	mu     sync.Mutex
	bucket *blob.Bucket
}

var queryInText = regexp.MustCompile(`\?\S*[^\s:]`)

func (c *cloud) connect(ctx context.Context) (_ *blob.Bucket, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bucket == nil {
		c.bucket, err = blob.OpenBucket(context.WithoutCancel(ctx), c.address) // credentials are renewed under this context
	}
	if err != nil { // a driver quotes the whole URL, and every object's status shows this
		return nil, errors.New(queryInText.ReplaceAllString(err.Error(), ""))
	}
	return c.bucket, nil
}

// A write that races with another can fail with no winner yet: S3 answers 409 then.
const (
	createTries = 3
	createPause = 100 * time.Millisecond
)

// Create reads a file back after any failure. An SDK that retries a write whose answer was lost is refused by its own first try.
func (c *cloud) Create(ctx context.Context, name string, data []byte) error {
	bucket, err := c.connect(ctx)
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		failure := bucket.WriteAll(ctx, name, data, &blob.WriterOptions{IfNotExist: true, ContentType: "application/octet-stream"})
		if failure == nil {
			return nil
		}
		switch there, err := bucket.ReadAll(ctx, name); {
		case err == nil && bytes.Equal(there, data): // no two encryptions are equal
			return nil
		case err == nil:
			return store.ErrTaken
		case gcerrors.Code(err) != gcerrors.NotFound || try == createTries:
			return failure
		}
		time.Sleep(createPause)
	}
}

func (c *cloud) Read(ctx context.Context, name string) ([]byte, error) {
	bucket, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return bucket.ReadAll(ctx, name)
}

func (c *cloud) List(ctx context.Context, folder string) (files []store.File, err error) {
	bucket, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	for listing := bucket.List(&blob.ListOptions{Prefix: folder}); ; {
		switch file, err := listing.Next(ctx); {
		case errors.Is(err, io.EOF):
			return files, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", folder, err)
		default:
			files = append(files, store.File{Name: file.Key, Modified: file.ModTime})
		}
	}
}

func (c *cloud) Delete(ctx context.Context, name string) error {
	bucket, err := c.connect(ctx)
	if err == nil {
		err = bucket.Delete(ctx, name)
	}
	if gcerrors.Code(err) == gcerrors.NotFound { // another shard has pruned it
		return nil
	}
	return err
}
