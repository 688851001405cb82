package drop

import "github.com/ffkit/ffkit/internal/storage"

// directoryTraits are the properties of a drop directory's store that change how its files are handled.
type directoryTraits struct {
	// isLocal means that the directory is in the local file system. It can then hold the state
	// directory, its permissions apply to derived files, and scripts read staged files without a copy.
	isLocal bool
	// hasFileIdentity means that files have an inode number, a ctime and precise timestamps.
	hasFileIdentity bool
	// hasChangeEvents means that the kernel may report changes of the directory.
	hasChangeEvents bool
	// hasRemoteClock means that another host assigns the timestamps, so they cannot be compared with the local clock.
	hasRemoteClock bool
	// mayDeleteOnRead means that the store may delete a file once it has been downloaded.
	mayDeleteOnRead bool
	// mayTouchOnRename means that a rename may change a file's modification time.
	mayTouchOnRename bool
}

func detectTraits(backend storage.Router, directory string) directoryTraits {
	if backend.IsRemote(directory) {
		return directoryTraits{hasRemoteClock: true, mayDeleteOnRead: true, mayTouchOnRename: true}
	}
	return directoryTraits{isLocal: true, hasFileIdentity: true, hasChangeEvents: true, hasRemoteClock: isNetworkMount(directory)}
}
