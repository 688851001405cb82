version: "2"
linters:
  enable:
    - depguard
    - errorlint
    - misspell
    - nilerr
    - unconvert
    - unparam
    - usetesting
  settings:
    # Imports point down only: each layer is denied the layers above it. CONTRIBUTING.md lists them.
    depguard:
      rules:
        system:
          files:
            - "${base-path}/exact/**"
            - "${base-path}/internal/appendfile/**"
            - "${base-path}/internal/arena/**"
            - "${base-path}/internal/ascii/**"
            - "${base-path}/internal/atomicfile/**"
            - "${base-path}/internal/codec/**"
            - "${base-path}/internal/display/**"
            - "${base-path}/internal/filelock/**"
            - "${base-path}/internal/fileutil/**"
            - "${base-path}/internal/lazyregexp/**"
            - "${base-path}/internal/notation/**"
            - "${base-path}/internal/option/**"
            - "${base-path}/internal/parallel/**"
            - "${base-path}/internal/pattern/**"
            - "${base-path}/internal/pipemeta/**"
            - "${base-path}/internal/statefile/**"
            - "${base-path}/internal/storage/**"
            - "${base-path}/internal/tempfile/**"
            - "${base-path}/internal/tlstrust/**"
            - "!$test"
          deny:
            - {pkg: github.com/ffkit/ffkit/record, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/ftp, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/charset, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/detect, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/hashtab, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/scalar, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/sortkey, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/strictyaml, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/format, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/sortext, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/reader, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/ops, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/writer, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/job, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/stats, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/cli, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/command, desc: a higher layer}
        record:
          files:
            - "${base-path}/record/**"
            - "${base-path}/ftp/**"
            - "!$test"
          deny:
            - {pkg: github.com/ffkit/ffkit/internal/charset, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/detect, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/hashtab, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/scalar, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/sortkey, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/strictyaml, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/format, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/sortext, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/reader, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/ops, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/writer, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/job, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/stats, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/cli, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/command, desc: a higher layer}
        values:
          files:
            - "${base-path}/internal/charset/**"
            - "${base-path}/internal/detect/**"
            - "${base-path}/internal/hashtab/**"
            - "${base-path}/internal/scalar/**"
            - "${base-path}/internal/sortkey/**"
            - "${base-path}/internal/strictyaml/**"
            - "!$test"
          deny:
            - {pkg: github.com/ffkit/ffkit/format, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/sortext, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/reader, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/ops, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/writer, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/job, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/stats, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/cli, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/command, desc: a higher layer}
        formats:
          files:
            - "${base-path}/format/**"
            - "${base-path}/sortext/**"
            - "!$test"
          deny:
            - {pkg: github.com/ffkit/ffkit/reader, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/ops, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/writer, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/job, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/stats, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/cli, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/command, desc: a higher layer}
        data:
          files:
            - "${base-path}/reader/**"
            - "${base-path}/ops/**"
            - "!$test"
          deny:
            - {pkg: github.com/ffkit/ffkit/writer, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/job, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/stats, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/cli, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/command, desc: a higher layer}
        writer:
          files:
            - "${base-path}/writer/**"
            - "!$test"
          deny:
            - {pkg: github.com/ffkit/ffkit/internal/job, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/stats, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/cli, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/command, desc: a higher layer}
        jobs:
          files:
            - "${base-path}/internal/job/**"
            - "${base-path}/internal/stats/**"
            - "!$test"
          deny:
            - {pkg: github.com/ffkit/ffkit/internal/cli, desc: a higher layer}
            - {pkg: github.com/ffkit/ffkit/internal/command, desc: a higher layer}
        cli:
          files:
            - "${base-path}/internal/cli/**"
            - "!$test"
          deny:
            - {pkg: github.com/ffkit/ffkit/internal/command, desc: a higher layer}
        operations:
          files: ["${base-path}/ops/**", "!$test"]
          deny:
            - {pkg: github.com/ffkit/ffkit/reader, desc: operations see only sources and sinks}
        backends:
          files: ["${base-path}/ops/**", "${base-path}/reader/**", "${base-path}/writer/**", "${base-path}/internal/job/drop/**", "!$test"]
          deny:
            - {pkg: github.com/ffkit/ffkit/ftp, desc: use storage.Backend}
    errorlint:
      # Only io.EOF itself ends a stream. A network error that wraps it is a failure.
      comparison: false
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
