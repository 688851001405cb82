package ftp_test

import (
	"context"
	"io"
	"log"
	"os"

	"github.com/ffkit/ffkit/ftp"
	"github.com/ffkit/ffkit/internal/testserver"
)

func Example() {
	server, err := testserver.Start(testserver.SFTP, testserver.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = server.Close() }()

	client := ftp.NewClient(ftp.Options{
		Identity: server.Identity, KnownHosts: server.KnownHosts, SystemSSHConfig: os.DevNull, Retries: ftp.DefaultRetries,
	})
	defer func() { _ = client.Close() }()
	ctx, url := context.Background(), server.URL+"/out/orders.csv"

	upload, err := client.Create(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	defer upload.Abort()
	_, _ = io.WriteString(upload, "id,amount\n1,9.50\n") // Publish reports a failed write too
	if err := upload.Commit(); err != nil {
		log.Fatal(err)
	}

	file, err := client.Open(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if _, err := io.Copy(os.Stdout, file); err != nil {
		log.Fatal(err)
	}
	// Output:
	// id,amount
	// 1,9.50
}
