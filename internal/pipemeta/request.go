package pipemeta

import "os"

// requestLayout is a layout code that no writer uses.
const requestLayout = 7

// RequestMetadata is called by the reader of pipe f. An ffkit writer then sets metadata even for an
// unambiguous stream, so a request that is still pending shows that another program wrote the stream.
func RequestMetadata(f *os.File) { SetMetadata(f, Metadata{Layout: requestLayout}) }

// IsMetadataRequested reports whether a request from [RequestMetadata] is pending on f.
func IsMetadataRequested(f *os.File) bool { return GetMetadata(f).Layout == requestLayout }
