package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/rigs/rigs/gateway/client"
	"github.com/rigs/rigs/gateway/e2e/stack"
	"github.com/rigs/rigs/gateway/schema"
	"github.com/rigs/rigs/shim/rig"
)

const (
	transferRounds = 5
	// The usual sizes.
	clipboardKB, dropKB = 5, 1000
)

// benchTransfers times the clipboard and dropped files, on a Chromium and a desktop.
func benchTransfers(ctx context.Context, b *bench) error {
	return b.withUp(ctx, []string{"--allow-backend=runc", "--pool-size=0"}, func(up *stack.Up) error {
		for _, kind := range []struct {
			name    string
			request schema.OpenRequest
		}{
			{"Chromium", schema.OpenRequest{Surface: "browser", Engine: rig.Chromium, Backend: "runc"}},
			{"Desktop", schema.OpenRequest{Surface: rig.SurfaceComputer, Backend: "runc"}},
		} {
			opened, err := up.Admin.OpenReady(ctx, kind.request, func(string) {})
			if err == nil {
				err = b.timeTransfers(ctx, kind.name, up.Admin, opened.ID)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", kind.name, err)
			}
		}
		return nil
	})
}

func (b *bench) timeTransfers(ctx context.Context, kind string, api *client.Client, id string) error {
	link, err := api.Link(ctx, id, schema.LinkRequest{Lane: schema.LaneFiles})
	if err := errors.Join(err, quiet(ctx)); err != nil {
		return err
	}
	bare := httptest.NewServer(bareLane(filepath.Join(b.scratch, "dropped")))
	defer bare.Close()
	times, err := medians(transferRounds,
		clipboardTrial(ctx, api, id, clipboardKB), clipboardTrial(ctx, api, id, 10*clipboardKB),
		dropTrial(ctx, link.URL, dropKB), dropTrial(ctx, link.URL, 10*dropKB), dropTrial(ctx, bare.URL+"?", 10*dropKB))
	if err != nil {
		return err
	}
	b.tenfold(kind+": write and read %d kB on the clipboard", clipboardKB, times[0], times[1])
	b.tenfold(kind+": drop a file of %d kB", dropKB, times[2], times[3])
	b.within("", times[3], "a bare server that saves it", times[4], target{})
	return nil
}

// bareLane is the floor of a drop: it saves a form's file at this path, and serves it back.
type bareLane string

func (path bareLane) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		http.ServeFile(w, r, string(path))
	} else if err := path.save(r); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	} else {
		_, _ = io.WriteString(w, `{"files": [{}]}`) // The client notices a failure.
	}
}

func (path bareLane) save(r *http.Request) error {
	form, err := r.MultipartReader()
	if err != nil {
		return err
	}
	part, err := form.NextPart()
	if err != nil {
		return err
	}
	file, err := os.Create(string(path))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, part)
	return errors.Join(err, file.Close())
}

func clipboardTrial(ctx context.Context, api *client.Client, id string, kB int) trial {
	return timed(func(round int) error {
		text := strings.Repeat(fmt.Sprintf("Edition %d.", round), kB*100)
		if _, err := api.Act(ctx, id, client.Action{Verb: "clipboard_write", Args: object{"text": text}}, nil); err != nil {
			return err
		}
		read, err := api.Act(ctx, id, client.Action{Verb: "clipboard_read", Args: object{}}, nil)
		if err == nil && !strings.Contains(read.Text, text) {
			err = errors.New("the clipboard does not hold what was written")
		}
		return err
	})
}

// dropTrial fetches the file back, which does not count.
func dropTrial(ctx context.Context, lane string, kB int) trial {
	return func(int) (time.Duration, error) {
		content := make([]byte, kB*1000)
		_, _ = rand.Read(content) // never fails
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		part, _ := form.CreateFormFile("file", "report.bin") // Writes to a buffer never fail.
		_, _ = part.Write(content)
		_ = form.Close()

		start := time.Now()
		answer, err := fetchLane(ctx, http.MethodPost, lane, form.FormDataContentType(), &body)
		took := time.Since(start)
		var dropped schema.Dropped
		if err := errors.Join(err, json.Unmarshal(answer, &dropped)); err != nil || len(dropped.Files) != 1 {
			return 0, errors.Join(fmt.Errorf("the drop answered %s", answer), err)
		}
		landed, err := fetchLane(ctx, http.MethodGet, lane+"&p="+base64.URLEncoding.EncodeToString([]byte(dropped.Files[0].GuestPath)), "", nil)
		if err == nil && !bytes.Equal(landed, content) {
			err = fmt.Errorf("the dropped file reads %.200q", landed)
		}
		return took, err
	}
}

func fetchLane(ctx context.Context, method, url, contentType string, body io.Reader) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
