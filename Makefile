VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PREFIX ?= /usr/local
BIN ?= bin
COMMANDS := $(filter-out ffkit,$(notdir $(wildcard cmd/*)))

.PHONY: build demo test bench docs share install uninstall dist clean

# Builds one binary, and a relative symbolic link to it for each command.
# Without cgo the binary is static, and starts a millisecond faster.
build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/ffkit/ffkit/internal/cli.version=$(VERSION)' -o $(BIN)/ffkit ./cmd/ffkit
	for name in $(COMMANDS); do ln -sf ffkit $(BIN)/$$name; done

demo: build
	bin/ffsrc testdata/samples/list.txt | bin/ffseq | bin/ffsort -k seq -desc

test:
	go test ./...

# docs/speed.md says how to get the peers. BENCH passes flags, as in BENCH='-only sort -runs 3'.
bench: build
	go run ./bench -bin bin $(BENCH)

# Regenerates docs/commands.md from the help texts, docs/functions.md from the table of functions,
# and the chart from the figures in docs/speed.md.
docs:
	go run ./bench -chart docs/speed.md >docs/race.svg
	go test ./internal/e2e -run 'TestReference|TestFunctionReference' -update

# The man pages, the completions and the manual, as they are installed.
share:
	rm -rf build/share
	CGO_ENABLED=0 go run -trimpath ./packaging build/share $(VERSION) $(shell git log -1 --format=%cs 2>/dev/null || date +%F)
	mkdir -p build/share/doc/ffkit
	cp -R README.md CHANGELOG.md CONTRIBUTING.md LICENSE docs examples build/share/doc/ffkit/

install: build share
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 $(BIN)/ffkit '$(DESTDIR)$(PREFIX)/bin/'
	for name in $(COMMANDS); do ln -sf ffkit '$(DESTDIR)$(PREFIX)/bin/'$$name; done
	umask 022 && chmod -R u=rwX,go=rX build/share && cp -R build/share '$(DESTDIR)$(PREFIX)/'

uninstall:
	for name in $(notdir $(wildcard cmd/*)); do (cd '$(DESTDIR)$(PREFIX)' && rm -f bin/$$name share/man/man1/$$name.1 \
		share/bash-completion/completions/$$name share/zsh/site-functions/_$$name share/fish/vendor_completions.d/$$name.fish); done
	rm -rf '$(DESTDIR)$(PREFIX)/share/doc/ffkit'

# Archives for Linux and macOS, and deb and rpm packages, in dist/.
dist: share
	packaging/dist $(VERSION)

clean:
	rm -rf bin build dist
