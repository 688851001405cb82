# packaging/dist runs nfpm in a staged tree, with ARCH and PACKAGE_VERSION set.
name: ffkit
arch: ${ARCH}
version: ${PACKAGE_VERSION}
version_schema: none
section: utils
priority: optional
maintainer: The ffkit authors
license: MIT
description: Unix commands that sort, split, join and move flat files
contents:
  # nfpm packages the symbolic links in bin as links, with their relative targets.
  - {src: bin/*, dst: /usr/bin/}
  - {src: share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/}
  - {src: share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm}
  - {src: share/doc/ffkit, dst: /usr/share/doc/ffkit, type: tree}
